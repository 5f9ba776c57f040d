// A temporary working directory, for the setup and teardown of a test that makes files.
#pragma once

// Both give 0 for success, as cmocka expects. Leaving removes the folder with all that it holds.
int workspace_enter(void);
int workspace_leave(void);
