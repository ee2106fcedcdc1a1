// gRPC, but for what depends on a program's messages.
#include <holdfast/grpc.ipp>
