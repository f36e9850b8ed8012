"""One merge by a peer, as a program. Each imports only its own engine, since its peak memory is measured."""
