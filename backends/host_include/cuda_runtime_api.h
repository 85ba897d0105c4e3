#include "lanewise_runtime_api.h"  // lanewise_host.h has declared the rest already
