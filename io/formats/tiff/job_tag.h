// The private tag in which the first directory of a TIFF holds the text of the job that made it.
#pragma once

enum { TIFF_TAG_JOB = 65000 };
