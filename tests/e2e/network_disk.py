"""Makes the working directory look like a network file system, by preloading network_disk.c.

volproc.run(job, ranks=3, env=network_disk(NFS, caches=True))

Each rank is a node of its own, and prints the hints that it gives to MPI.
"""

import struct

from interpose import interpose
from preload import library

NFS, LUSTRE, BEEGFS, EXT4 = 0x6969, 0x0BD00BD0, 0x19830326, 0xEF53


def network_disk(magic, caches=False, local_locks=False, layout=None, **interposed):
    """The environment for a run on the file system for which statfs() gives `magic`.

    caches       makes each node keep names and pages of *.h5* for as long as NFS ever may
    local_locks  grants every lock, as if its holders were all on other nodes
    layout       is the Lustre layout of every file

    Other settings go to interpose().
    """
    env = interpose(apart=True, **interposed)
    return env | {
        "LD_PRELOAD": f"{library('network_disk')} {env['LD_PRELOAD']}",
        "NETWORK_DISK_MAGIC": magic,
        "NETWORK_DISK_CACHES": caches or None,
        "NETWORK_DISK_LOCAL_LOCKS": local_locks or None,
        "NETWORK_DISK_LAYOUT": layout and layout.hex(),
    }


def plain_layout(count, size=1 << 20):
    """Lustre's lov_user_md_v1, without its list of targets."""
    return struct.pack("=II16xIHH", 0x0BD10BD0, 1, size, count, 0)


def progressive_layout(*parts):
    """Lustre's lov_comp_md_v1. Each part is where it starts in the file, and its plain layout."""
    ends = [start for start, _ in parts[1:]] + [2**64 - 1]
    first = 32 + 48 * len(parts)
    header = struct.pack("=IIIHH16x", 0x0BD60BD0, first + 32 * len(parts), 0, 0, len(parts))
    entries = [
        struct.pack("=IIQQII16x", number + 1, 0, start, end, first + 32 * number, 32)
        for number, ((start, _), end) in enumerate(zip(parts, ends))
    ]
    return b"".join([header, *entries, *(layout for _, layout in parts)])
