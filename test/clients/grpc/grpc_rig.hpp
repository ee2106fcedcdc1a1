// A real gRPC server on loopback, which a test scripts, stops and restarts.
#pragma once

#include <holdfast/grpc.hpp>

#include <grpcpp/create_channel.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

// The generated code is compiled here, since each file of it would parse gRPC's headers again.
#include <shop.grpc.pb.cc>
#include <shop.pb.cc>

#include "support/real.hpp"

using shop::Price;
using shop::Query;
using shop::Shop;

class shop_server {
 public:
  /// It is given the number of the call, from 1, and a function that sends a price. A negative
  /// one has a note that is no UTF-8.
  using script =
      std::function<grpc::Status(int, grpc::ServerContext&, const std::function<void(int)>&)>;

  shop_server() { start(); }
  ~shop_server() { stop(); }

  void start() {
    grpc::ServerBuilder builder;
    builder.AddListeningPort(address(), grpc::InsecureServerCredentials(), &port_);
    builder.RegisterService(&service_.emplace(*this));
    server_ = builder.BuildAndStart();
    BOOST_REQUIRE(server_);
  }

  /// It breaks off the calls in flight.
  void stop() {
    if (server_) server_->Shutdown(std::chrono::system_clock::now());
    server_.reset();
  }

  void follow(script next) {
    const std::lock_guard lock(mutex_);
    script_ = std::move(next);
    calls = 0;
  }

  /// For a script: returns once the client has gone.
  grpc::Status hang(const grpc::ServerContext& call) {
    ++hanging;
    wait_until([&] { return call.IsCancelled(); });
    --hanging;
    return grpc::Status::CANCELLED;
  }

  std::string address() const { return "127.0.0.1:" + std::to_string(port_); }

  std::shared_ptr<grpc::Channel> channel() const {
    grpc::ChannelArguments quick;
    quick.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    quick.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
    quick.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 100);
    return grpc::CreateCustomChannel("ipv4:" + address(), grpc::InsecureChannelCredentials(),
                                     quick);
  }

  std::atomic<int> calls{0};
  std::atomic<int> hanging{0};

 private:
  static Price price_of(int cents) {
    Price price;
    price.set_cents(cents);
    if (cents < 0) price.set_note("caf\xe9");
    return price;
  }

  struct service : Shop::Service {
    explicit service(shop_server& of) : owner(of) {}

    grpc::Status GetPrice(grpc::ServerContext* call, const Query*, Price* price) override {
      return owner.serve(*call, [&](int cents) { *price = price_of(cents); });
    }

    grpc::Status WatchPrice(grpc::ServerContext* call, const Query*,
                            grpc::ServerWriter<Price>* out) override {
      return owner.serve(*call, [&](int cents) { out->Write(price_of(cents)); });
    }

    shop_server& owner;
  };

  grpc::Status serve(grpc::ServerContext& call, const std::function<void(int)>& send) {
    std::unique_lock lock(mutex_);
    const script current = script_;
    const int number = ++calls;
    lock.unlock();
    return current(number, call, send);
  }

  std::mutex mutex_;
  script script_ = [](int, auto&, const auto& send) { return send(250), grpc::Status::OK; };
  int port_ = 0;
  std::optional<service> service_;
  std::unique_ptr<grpc::Server> server_;
};

struct grpc_rig {
  /// The first call fails with that status and pushback, and the others give their numbers.
  void fail_once(grpc::StatusCode code, const std::string& pushback = {}) {
    server.follow([=](int number, grpc::ServerContext& call, const auto& send) {
      if (number > 1) return send(number), grpc::Status::OK;
      if (!pushback.empty()) call.AddTrailingMetadata("grpc-retry-pushback-ms", pushback);
      return grpc::Status(code, "scripted", "details");
    });
  }

  shop_server server;
  const std::shared_ptr<grpc::Channel> channel = server.channel();
  const std::shared_ptr<Shop::Stub> stub = Shop::NewStub(channel);
  Query query;
};
