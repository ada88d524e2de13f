// libcurl brings some thirty libraries with it, which take longer to load than a short run takes
// in all. So it is loaded here, by the rare run that downloads.
#include "host/io/bytes/http.hpp"

#include <curl/curl.h>
#include <dlfcn.h>

#include <array>
#include <memory>

#include "host/io/bytes/errors.hpp"

namespace flashcnn::io {
namespace {

// Each TLS flavour of libcurl has its own file name.
void* open_libcurl() {
  for (const char* name : {"libcurl.so.4", "libcurl-gnutls.so.4", "libcurl-nss.so.4"}) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
  }
  return nullptr;
}

template <class Function>
Function* curl_function(const char* name) {
  static void* const library = open_libcurl();
  void* function = library == nullptr ? nullptr : dlsym(library, name);
  require_data(function != nullptr, "downloading needs libcurl; install the package libcurl4");
  return reinterpret_cast<Function*>(function);
}

#define FLASHCNN_CURL(name) curl_function<decltype(name)>(#name)

struct Body {
  std::string bytes;  // Its capacity is the limit.

  static std::size_t append(const char* data, std::size_t /*one*/, std::size_t size, Body* body) {
    if (size > body->bytes.capacity() - body->bytes.size()) return 0;
    body->bytes.append(data, size);
    return size;
  }
};

}  // namespace

std::string download(const std::string& url, std::size_t max_bytes) {
  constexpr long kTimeoutSeconds = 15;
  const auto set = FLASHCNN_CURL(curl_easy_setopt);
  // libcurl may write to both until the handle's cleanup, so they must outlive it.
  Body body;
  body.bytes.reserve(max_bytes);
  std::array<char, CURL_ERROR_SIZE> message{};
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(FLASHCNN_CURL(curl_easy_init)(),
                                                    FLASHCNN_CURL(curl_easy_cleanup));
  require_data(curl != nullptr, "libcurl did not start");
  set(curl.get(), CURLOPT_URL, url.c_str());
  set(curl.get(), CURLOPT_ERRORBUFFER, message.data());
  set(curl.get(), CURLOPT_WRITEFUNCTION, Body::append);
  set(curl.get(), CURLOPT_WRITEDATA, &body);
  set(curl.get(), CURLOPT_FAILONERROR, 1L);
  set(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  set(curl.get(), CURLOPT_MAXREDIRS, 8L);
  set(curl.get(), CURLOPT_NOSIGNAL, 1L);
  set(curl.get(), CURLOPT_CONNECTTIMEOUT, kTimeoutSeconds);
  set(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 100L);
  set(curl.get(), CURLOPT_LOW_SPEED_TIME, 4 * kTimeoutSeconds);
  const CURLcode result = FLASHCNN_CURL(curl_easy_perform)(curl.get());
  require_data(result != CURLE_WRITE_ERROR, "the reply is longer than {} bytes", max_bytes);
  require_data(result != CURLE_PARTIAL_FILE, "the download was truncated at {} bytes",
               body.bytes.size());
  require_data(result == CURLE_OK, "{}", message.data());
  return std::move(body.bytes);
}

}  // namespace flashcnn::io
