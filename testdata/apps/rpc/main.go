// Command rpc is a gRPC app in front of a gRPC service, with a client for it.
//
//	rpc               the app, on $PORT, calling $BACKEND (with TLS if $BACKEND_TLS is set)
//	rpc backend       the service, on $BACKEND (with TLS if given a certificate and key)
//	rpc call NAME...  the client
package main

import (
	"log"
	"net"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	pb "google.golang.org/grpc/interop/grpc_testing"
)

func main() {
	switch args := os.Args[1:]; {
	case len(args) == 0:
		transport := insecure.NewCredentials()
		if os.Getenv("BACKEND_TLS") != "" {
			transport = credentials.NewTLS(nil)
		}
		serve(":"+os.Getenv("PORT"), app{backend: connect(os.Getenv("BACKEND"), transport)})
	case args[0] == "call":
		client := connect("127.0.0.1:"+os.Getenv("PORT"), insecure.NewCredentials())
		for _, name := range args[1:] {
			calls[name](client)
		}
	case len(args) == 3:
		serve(os.Getenv("BACKEND"), backend{}, grpc.Creds(must(credentials.NewServerTLSFromFile(args[1], args[2]))))
	default:
		serve(os.Getenv("BACKEND"), backend{})
	}
}

func serve(address string, service pb.TestServiceServer, options ...grpc.ServerOption) {
	server := grpc.NewServer(options...)
	pb.RegisterTestServiceServer(server, service)
	log.Fatal(server.Serve(must(net.Listen("tcp", address))))
}

func connect(address string, transport credentials.TransportCredentials) pb.TestServiceClient {
	return pb.NewTestServiceClient(must(grpc.NewClient(address, grpc.WithTransportCredentials(transport))))
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func payload(text string) *pb.Payload { return &pb.Payload{Body: []byte(text)} }

func text(message interface{ GetPayload() *pb.Payload }) string {
	return string(message.GetPayload().GetBody())
}

// Short names for the streams.
type (
	asking  = pb.StreamingOutputCallRequest
	telling = pb.StreamingOutputCallResponse
)
