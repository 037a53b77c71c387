package main

import (
	"context"
	"fmt"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

type backend struct {
	pb.UnimplementedTestServiceServer
}

func (backend) UnaryCall(ctx context.Context, r *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	switch text(r) {
	case "fail":
		grpc.SetTrailer(ctx, metadata.Pairs("reason", "sold out"))
		return nil, must(status.New(codes.NotFound, "no café").WithDetails(wrapperspb.String("aisle 7"))).Err()
	case "slow":
		<-ctx.Done()
		return nil, ctx.Err()
	}
	grpc.SetHeader(ctx, metadata.Pairs("region", "north"))
	return &pb.SimpleResponse{Payload: r.Payload, ServerId: "stored " + r.GetResponseStatus().GetMessage()}, nil
}

func (backend) StreamingOutputCall(r *asking, stream pb.TestService_StreamingOutputCallServer) error {
	for i := range 3 {
		stream.Send(&telling{Payload: payload(fmt.Sprint("tick ", i))})
	}
	if text(r) == "endless" {
		<-stream.Context().Done()
	}
	return nil
}

func (backend) StreamingInputCall(stream pb.TestService_StreamingInputCallServer) error {
	size := 0
	r, err := stream.Recv()
	for ; err == nil; r, err = stream.Recv() {
		size += len(text(r))
	}
	return stream.SendAndClose(&pb.StreamingInputCallResponse{AggregatedPayloadSize: int32(size)})
}

func (backend) FullDuplexCall(stream pb.TestService_FullDuplexCallServer) error {
	stream.Send(&telling{Payload: payload("welcome")})
	r, err := stream.Recv()
	for ; err == nil; r, err = stream.Recv() {
		stream.Send(&telling{Payload: payload("re: " + text(r))})
	}
	return unlessEOF(err)
}

func unlessEOF(err error) error {
	if err == io.EOF {
		return nil
	}
	return err
}
