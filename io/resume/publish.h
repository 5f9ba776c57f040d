// Publishing gives a whole partial output its final name. claim.c calls these on rank 0's main
// thread, while it holds the lock.
//
// One rename publishes a file, and replaces an older one. A folder cannot be renamed over another,
// and NFS and Lustre cannot exchange two names, so replacing a folder takes three renames:
//
//     1. NAME            to NAME.older-RUN         The older output steps aside, still whole.
//     2. NAME.partial    to NAME                   The new output has its name.
//     3. NAME.older-RUN  to NAME.partial.old-RUN   The older one is a piece, removed with the rest.
//
// After a kill, the next run undoes step 1 if step 2 was not made, and makes step 3 if it was.
// NAME.older-RUN is not named like a piece, so a user who removes NAME.partial* does not lose it.
#pragma once

#include "io/resume/state.h"

// A hash of the inode, size and time of a file or folder, which a rename does not change. It is 0
// where there is no such file. Saved in the state, it lets a later run recognise the output under
// its final name.
uint64_t publish_stamp(const char *path);

// Makes steps 1 and 2, or the one rename where nothing needs to step aside. The saved state must
// hold the stamp of `whole`, which is NAME.partial or its rebuilt copy. After a failure the older
// output is put back.
bool publish_rename(const char *whole, const char *output, const State *state, Error *error);

// If an older folder has stepped aside, makes step 3 or undoes step 1.
bool publish_settle_older(const char *output, const State *state, Error *error);
