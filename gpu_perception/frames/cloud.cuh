// Reads points from a message's own bytes. cloud.py has checked every offset against the data.
#include "frames/viewpoints.cuh"

// The datatype codes of sensor_msgs/PointField.
enum Datatype { INT8 = 1, UINT8, INT16, UINT16, INT32, UINT32, FLOAT32, FLOAT64, INT64, UINT64 };

// One number for each point. Without data, every number is 0.
struct Column {
  const u8* data;
  i64 row_padding;
  int width;  // needed only with row_padding
  int point_step;
  int datatype;
  bool big_endian;
  bool plain;  // aligned, little-endian and without row padding
};

struct Cloud {
  Column x;
  Column y;
  Column z;
  int count;
  float min_range;
  float3 centre;  // of a merged cloud's sensors, from which points are measured
  bool tilted;
  float rotation[9];  // if it is tilted: to a frame whose z is up, row by row
};

struct LabelSet {
  int count;
  u32 labels[65];  // ground_labels, and one more
};

DEVICE const u8* locate(const Column& column, int point) {
  const u8* at = column.data + i64(point) * column.point_step;
  return column.row_padding ? at + point / column.width * column.row_padding : at;
}

// Byte by byte, since point steps such as 22 leave numbers unaligned.
DEVICE u64 read_bytes(const u8* at, int size, bool big_endian) {
  u64 bits = 0;
  for (int i = 0; i < size; ++i) bits |= u64(at[i]) << 8 * (big_endian ? size - 1 - i : i);
  return bits;
}

template <class T>
__device__ __noinline__ T read_any(const Column& column, int point) {
  if (!column.data) return 0;
  const u8* at = locate(column, point);
  const bool big = column.big_endian;
  switch (column.datatype) {
    case INT8: return (signed char)*at;
    case UINT8: return *at;
    case INT16: return short(read_bytes(at, 2, big));
    case UINT16: return u16(read_bytes(at, 2, big));
    case INT32: return int(read_bytes(at, 4, big));
    case UINT32: return u32(read_bytes(at, 4, big));
    case FLOAT32: return __int_as_float(read_bytes(at, 4, big));
    case FLOAT64: return __longlong_as_double(read_bytes(at, 8, big));
    case INT64: return i64(read_bytes(at, 8, big));
    default: return read_bytes(at, 8, big);
  }
}

template <class T>
DEVICE T read_plain(const Column& column, int point) {
  return *reinterpret_cast<const T*>(column.data + i64(point) * column.point_step);
}

DEVICE float read_float(const Column& column, int point) {
  if (column.plain && column.datatype == FLOAT32) return read_plain<float>(column, point);
  return read_any<float>(column, point);
}

// What does not fit is clamped, and NaN is 0.
DEVICE u32 read_label(const Column& column, int point) {
  if (!column.data) return 0;
  if (column.plain && column.datatype == UINT32) return read_plain<u32>(column, point);
  if (column.datatype == UINT64) return min(read_any<u64>(column, point), u64(~0u));
  return min(max(read_any<i64>(column, point), i64(0)), i64(~0u));
}

DEVICE float3 read_point(const Cloud& cloud, int point) {
  return make_float3(read_float(cloud.x, point), read_float(cloud.y, point), read_float(cloud.z, point)) - cloud.centre;
}

DEVICE float3 rotate(const Cloud& cloud, float3 p) {
  if (!cloud.tilted) return p;
  const auto row = [&](const float* r) { return (r[0] * p.x + r[1] * p.y) + r[2] * p.z; };
  return make_float3(row(cloud.rotation), row(cloud.rotation + 3), row(cloud.rotation + 6));
}

DEVICE bool is_finite(float3 p) { return isfinite(p.x) && isfinite(p.y) && isfinite(p.z); }

DEVICE float squared_length(float x, float y, float z) { return (x * x + y * y) + z * z; }

DEVICE bool is_valid(const Cloud& cloud, float3 p) {
  return is_finite(p) && squared_length(p.x, p.y, p.z) >= cloud.min_range * cloud.min_range;
}

DEVICE bool contains(const LabelSet& set, u32 label) {
  for (int i = 0; i < set.count; ++i)
    if (set.labels[i] == label) return true;
  return false;
}
