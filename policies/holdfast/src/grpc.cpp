// gRPC.
