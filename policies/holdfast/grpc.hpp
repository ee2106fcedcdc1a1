// The methods of a generated gRPC stub, as operations and streams. Needs holdfast-grpc.
// The names are in `holdfast::rpc`, since gRPC has taken `grpc::` and `grpc_`. See docs/grpc.md.
#pragma once

#include <holdfast/grpc/server_stream.hpp>
#include <holdfast/grpc/unary.hpp>
