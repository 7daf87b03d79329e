#pragma once

#include "trust/trust.h"
