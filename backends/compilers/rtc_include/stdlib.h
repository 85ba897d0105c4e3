#pragma once
#include "stddef.h"

namespace std { using ::abs; using ::labs; using ::llabs; }
