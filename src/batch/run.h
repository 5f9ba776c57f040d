#pragma once

#include "src/batch/request.h"
#include "src/execute/world.h"

// Collective. Runs the request's jobs, and reports on rank 0.
bool run_request(const Request *request, const World *world, Error *error);
