// Settings files.
#include <holdfast/settings/setting.ipp>
#include <holdfast/settings/settings.ipp>
