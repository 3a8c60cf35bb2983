//! A compacted topic as a map.
