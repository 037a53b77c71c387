package main

import (
	"cmp"
	"context"
	"os"
	"time"

	"github.com/google/uuid"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding/gzip"
	pb "google.golang.org/grpc/interop/grpc_testing"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

type app struct {
	pb.UnimplementedTestServiceServer
	backend pb.TestServiceClient
}

func (a app) UnaryCall(ctx context.Context, r *pb.SimpleRequest) (*pb.SimpleResponse, error) {
	patience := 10 * time.Second
	if text(r) == "slow" {
		patience = 300 * time.Millisecond
	}
	outgoing, cancel := context.WithTimeout(metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+os.Getenv("BACKEND_KEY")), patience)
	defer cancel()
	id := uuid.NewString()
	var header, trailer metadata.MD
	stored, err := a.backend.UnaryCall(outgoing, &pb.SimpleRequest{Payload: r.Payload, ResponseSize: 250, ResponseStatus: &pb.EchoStatus{Message: id}},
		grpc.UseCompressor(gzip.Name), grpc.Header(&header), grpc.Trailer(&trailer))
	grpc.SetTrailer(ctx, metadata.MD{"reason": trailer["reason"], "region": header["region"]})
	if text(r) == "slow" {
		return nil, status.Error(status.Code(err), "gave up")
	} else if err != nil {
		return nil, err
	}
	return &pb.SimpleResponse{Payload: stored.Payload, Username: id, ServerId: stored.ServerId, Hostname: "shop"}, nil
}

func (a app) StreamingOutputCall(r *asking, to pb.TestService_StreamingOutputCallServer) error {
	from, err := a.backend.StreamingOutputCall(to.Context(), r)
	for err == nil {
		err = pass(from.Recv, to.Send)
	}
	return unlessEOF(err)
}

func (a app) StreamingInputCall(from pb.TestService_StreamingInputCallServer) error {
	to, err := a.backend.StreamingInputCall(from.Context())
	for err == nil {
		err = pass(from.Recv, to.Send)
	}
	if err = unlessEOF(err); err != nil {
		return err
	}
	return pass(to.CloseAndRecv, from.SendAndClose)
}

func (a app) FullDuplexCall(client pb.TestService_FullDuplexCallServer) error {
	backend, err := a.backend.FullDuplexCall(client.Context())
	for err == nil {
		if err = pass(backend.Recv, client.Send); err == nil {
			err = pass(client.Recv, backend.Send)
		}
	}
	if err = unlessEOF(err); err != nil {
		return err
	}
	closeErr := backend.CloseSend()
	_, err = backend.Recv()
	return cmp.Or(closeErr, unlessEOF(err))
}

func pass[T any](receive func() (T, error), send func(T) error) error {
	message, err := receive()
	if err != nil {
		return err
	}
	return send(message)
}
