package worker

import (
	"context"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
)

// resourceHeader is a hint for routing, into which the SDK copies a workflow's or a schedule's id.
const resourceHeader = "temporal-resource-id"

// ASCIIHeaders is a dial option without which a table's name must be ASCII: gRPC refuses any other header.
func ASCIIHeaders() grpc.DialOption {
	return grpc.WithChainUnaryInterceptor(
		func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error { // gRPC's signature.
			headers, _ := metadata.FromOutgoingContext(ctx)
			if strings.ContainsFunc(strings.Join(headers.Get(resourceHeader), ""), func(r rune) bool { return r < ' ' || r > '~' }) {
				headers.Delete(resourceHeader)
				ctx = metadata.NewOutgoingContext(ctx, headers)
			}
			return invoke(ctx, method, request, reply, conn, options...)
		})
}
