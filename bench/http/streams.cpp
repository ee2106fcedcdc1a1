// A download, an upload and server-sent events, beside a blocking libcurl handle that does the
// same.
#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include <curl/curl.h>

#include <sys/resource.h>

#include "turns.hpp"

namespace {

using namespace std::chrono_literals;
using connection = asio::ip::tcp::socket;

constexpr std::size_t gigabyte = 1'000'000'000;
constexpr int events = 500;

struct bare_handle {
  bare_handle(const std::string& url, const std::string& ca_file = "") {
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_PROXY, "");
    set(CURLOPT_FAILONERROR, 1L);
    for (const CURLoption each : {CURLOPT_BUFFERSIZE, CURLOPT_UPLOAD_BUFFERSIZE})
      set(each, 256L * 1024);  // As large as the client's.
    if (!ca_file.empty()) set(CURLOPT_CAINFO, ca_file.c_str());
  }

  void set(CURLoption option, auto value) const { curl_easy_setopt(easy.get(), option, value); }

  void perform() const {
    if (curl_easy_perform(easy.get()) != CURLE_OK) throw std::runtime_error("libcurl failed");
  }

  const std::unique_ptr<CURL, void (*)(CURL*)> easy{curl_easy_init(), curl_easy_cleanup};
};

/// It takes one connection at a time, reads a request's head, and leaves the rest to `serve`.
class own_server {
 public:
  explicit own_server(std::function<void(connection&, std::size_t read_of_body)> serve)
      : serve_(std::move(serve)) {}

  std::string url() const {
    return "http://127.0.0.1:" + std::to_string(acceptor_.local_endpoint().port());
  }

  void beside(const std::function<void()>& client) {
    const std::jthread thread([this] {
      connection peer = acceptor_.accept();
      peer.set_option(asio::ip::tcp::no_delay(true));
      std::string bytes;
      const std::size_t head = asio::read_until(peer, asio::dynamic_buffer(bytes), "\r\n\r\n");
      serve_(peer, bytes.size() - head);
    });
    client();
  }

 private:
  std::function<void(connection&, std::size_t)> serve_;
  asio::io_context io_;
  asio::ip::tcp::acceptor acceptor_{io_, loopback()};
};

void row(const char* title, const std::function<void()>& bare, const std::function<void()>& ours) {
  std::vector<double> theirs;
  std::vector<double> own;
  std::vector<double> ratios;
  for (int turn = 0; turn < 5; ++turn) {
    theirs.push_back(seconds_of(bare));
    own.push_back(seconds_of(ours));
    ratios.push_back(theirs.back() / own.back());
  }
  std::printf("| %s | %.0f MB/s | %.0f MB/s | %.2f |\n", title, 1000 / quantile(theirs, 0.5),
              1000 / quantile(own, 0.5), quantile(ratios, 0.5));
  std::fflush(stdout);
}

// Both write to a file of their own, flush it to the disk, and rename it.
void download(const char* title, const http::client& web, const nginx& server,
              const std::string& url) {
  const std::string path = server.folder.path + "/saved";
  const auto bare = [&] {
    std::FILE* const file = std::fopen((path + ".part").c_str(), "wb");
    const bare_handle handle(url, server.certificate);
    handle.set(CURLOPT_WRITEDATA, file);
    handle.perform();
    std::fflush(file);
    fsync(fileno(file));
    std::fclose(file);
    std::filesystem::rename(path + ".part", path);
  };
  row(title, bare, [&] { static_cast<void>(web.download({.url = url}, path).value()); });
}

void upload(const http::client& web, const std::string& path) {
  own_server sink([](connection& peer, std::size_t read) {
    for (std::string bytes(1 << 18, '\0'); read < gigabyte;)
      read += peer.read_some(asio::buffer(bytes));
    asio::write(peer,
                asio::buffer(std::string_view("HTTP/1.1 204 OK\r\nConnection: close\r\n\r\n")));
  });
  const auto bare = [&] {
    std::FILE* const file = std::fopen(path.c_str(), "rb");
    const bare_handle handle(sink.url());
    const std::unique_ptr<curl_slist, void (*)(curl_slist*)> fields(
        curl_slist_append(nullptr, "Expect:"), curl_slist_free_all);
    handle.set(CURLOPT_HTTPHEADER, fields.get());
    handle.set(CURLOPT_UPLOAD, 1L);
    handle.set(CURLOPT_READDATA, file);
    handle.set(CURLOPT_INFILESIZE_LARGE, curl_off_t{gigabyte});
    handle.perform();
    std::fclose(file);
  };
  const auto ours = [&] {
    static_cast<void>(web.send(http::put(sink.url(), http::file(path))).value());
  };
  row("Up, HTTP/1.1", [&] { sink.beside(bare); }, [&] { sink.beside(ours); });
}

void download_through_breaks(const http::client& web, nginx& server) {
  std::size_t breaks = 0;
  const auto kill = [&](const http::progress& now) {
    if (breaks == 10 || now.done < (breaks + 1) * gigabyte / 12) return;
    ++breaks;
    server.kill();
    server.start();
  };
  const std::string path = server.folder.path + "/saved";
  const auto saved = web.download({.url = server.tls_url("/big"), .on_download = kill}, path);
  static_cast<void>(saved.value());
  const bool is_same = child_process({"cmp", path, server.folder.path + "/big"}).wait() == 0;
  std::printf("\nWith nginx killed %zu times: %d attempts, and the file is %s.\n", breaks,
              saved.attempts(), is_same ? "the same" : "DAMAGED");
}

double microseconds_now() {
  return std::chrono::duration<double, std::micro>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

void events_on_time(const http::client& web) {
  own_server source([](connection& peer, std::size_t) {
    asio::write(peer,
                asio::buffer(std::string_view("HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")));
    for (int sent = 0; sent < events; ++sent) {
      std::this_thread::sleep_for(2ms);
      asio::write(peer, asio::buffer("data: " + std::to_string(microseconds_now()) + "\n\n"));
    }
  });
  std::vector<double> theirs;
  std::vector<double> ours;
  const curl_write_callback note = [](char* bytes, std::size_t, std::size_t size, void* to) {
    static_cast<std::vector<double>*>(to)->push_back(microseconds_now() -
                                                     std::stod(std::string(bytes + 6, size - 6)));
    return size;
  };
  source.beside([&] {
    const bare_handle handle(source.url());
    handle.set(CURLOPT_WRITEFUNCTION, note);
    handle.set(CURLOPT_WRITEDATA, &theirs);
    handle.perform();
  });
  source.beside([&] {
    for (auto reply = web.events(http::post(source.url())); auto event = reply.wait_next();)
      ours.push_back(microseconds_now() - std::stod(event->data));
  });
  std::printf(
      "\nAn event's way, as the median and the 99th percentile: %.0f and %.0f µs with libcurl, "
      "%.0f and %.0f µs with `events`.\n",
      quantile(theirs, 0.5), quantile(theirs, 0.99), quantile(ours, 0.5), quantile(ours, 0.99));
}

}  // namespace

int main() {
  nginx server("sendfile on;");
  const std::string big = server.folder.path + "/big";
  {
    std::ofstream file(big);
    for (int block = 0; block < 1000; ++block)
      file << std::to_string(1000 + block) << std::string(999'996, 'x');
  }
  const http::client web{http::client_options{.ca_file = server.certificate, .proxy = ""}};
  std::printf("\n| 1 GB | Bare libcurl | http::client | Ratio |\n|---|---|---|---|\n");
  download("Down, HTTP/1.1", web, server, server.url("/big"));
  download("Down, HTTP/2, TLS", web, server, server.tls_url("/big"));
  upload(web, big);
  download_through_breaks(web, server);
  events_on_time(web);
  rusage used{};
  getrusage(RUSAGE_SELF, &used);
  std::printf("\nThe process had at most %ld MB in memory.\n", used.ru_maxrss * 1024 / 1'000'000);
}
