// Keeps the steps that the host has added to a session, and offers them to jobs.
#pragma once

#include "src/job/functions.h"
#include "src/library/session.h"

// It borrows the session.
FunctionFinder added_steps_finder(VolprocSession *session);
