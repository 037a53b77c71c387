package main

import (
	"context"
	"fmt"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding/gzip"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

var background = context.Background()

var calls = map[string]func(pb.TestServiceClient){
	"unary": func(c pb.TestServiceClient) {
		created := must(c.UnaryCall(background, &pb.SimpleRequest{Payload: payload("order")}))
		fetched := must(c.UnaryCall(background, &pb.SimpleRequest{Payload: payload(created.Username)}))
		fmt.Println("followed:", created.ServerId == "stored "+text(fetched))
	},
	"large": func(c pb.TestServiceClient) {
		large := strings.Repeat("\x00\xffbytes...", 10_000)
		fmt.Println("whole:", text(must(c.UnaryCall(background, &pb.SimpleRequest{Payload: payload(large)}, grpc.UseCompressor(gzip.Name)))) == large)
	},
	"fail": func(c pb.TestServiceClient) { failing(c, "fail") },
	"slow": func(c pb.TestServiceClient) { failing(c, "slow") },
	"download": func(c pb.TestServiceClient) {
		stream := must(c.StreamingOutputCall(background, &asking{}))
		for tick, err := stream.Recv(); err == nil; tick, err = stream.Recv() {
			fmt.Println(text(tick))
		}
	},
	"endless": func(c pb.TestServiceClient) {
		ctx, leave := context.WithCancel(background)
		defer leave()
		stream := must(c.StreamingOutputCall(ctx, &asking{Payload: payload("endless")}))
		fmt.Println(text(must(stream.Recv())), text(must(stream.Recv())), text(must(stream.Recv())))
	},
	"upload": func(c pb.TestServiceClient) {
		stream := must(c.StreamingInputCall(background))
		for _, part := range []string{"one", "three", "five"} {
			stream.Send(&pb.StreamingInputCallRequest{Payload: payload(part)})
		}
		fmt.Println("size:", must(stream.CloseAndRecv()).AggregatedPayloadSize)
	},
	"chat": func(c pb.TestServiceClient) {
		stream := must(c.FullDuplexCall(background))
		fmt.Println(text(must(stream.Recv())))
		for _, line := range []string{"ping", "pong"} {
			stream.Send(&asking{Payload: payload(line)})
			fmt.Println(text(must(stream.Recv())))
		}
		stream.CloseSend()
		_, err := stream.Recv()
		fmt.Println(err)
	},
}

func failing(c pb.TestServiceClient, how string) {
	var trailer metadata.MD
	_, err := c.UnaryCall(background, &pb.SimpleRequest{Payload: payload(how)}, grpc.Trailer(&trailer))
	fmt.Println(status.Code(err), status.Convert(err).Message(), trailer["reason"], len(status.Convert(err).Details()))
}
