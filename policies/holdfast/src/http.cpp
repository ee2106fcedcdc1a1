// The HTTP client.
#include <holdfast/http_auth.ipp>
#include <holdfast/http_client.ipp>
#include <holdfast/http_content.ipp>
#include <holdfast/http_message.ipp>
