// Merging: the counterpart of cpu.py. Each sensor has a launch of its own, which runs while Python prepares the next.
#include "frames/ego_box.cuh"
#include "frames/point_times.cuh"
#include "gpu/compaction.cuh"
#include "lidar/merging/snow.cuh"

// What any sensor has.
struct Sensor {
  float poses[72];  // 3 × 4 each: its mount, and then its path
  bool is_deskewed;  // if not, the path is one pose
  float start;       // of what is left to deskew: see sensors.py
  float duration;
  EgoBox ego_box;
  float4* placed;  // x, y, z and intensity of each point; x is NaN if it is dropped
  float* times;
};
static_assert(sizeof(Sensor::poses) == (1 + KNOTS) * 12 * sizeof(float));

struct Lidar {
  Cloud cloud;
  Column intensities;
  PointTimes times;
  float snow_range;
  const int* nearest;  // see snow.cuh
};

struct DepthImage {
  Column depths;
  int height;
  int width;
  float metres;      // of one unit
  float pinhole[4];  // the principal point, and the inverse focal lengths
  const float* rays;  // in its place, for a raw picture: x / z of each pixel, and then y / z
  int stride;
  float min_range;
  float max_depth;
  bool drop_flying_pixels;
  int speckle_radius;  // 0: speckles stay
};

// Its viewpoints are the sensors' places, and its ends count the points before any are dropped.
struct Table {
  Viewpoints viewpoints;
  u32 numbers[32];
  const float4* placed;
  const float* times;
  int columns;  // the time is left out if there are only eight
  int count;
  int* kept_by_block;
  float* rows;
  int* kept_ends;
};

DEVICE float3 apply(const float* pose, float3 p) {
  const auto row = [&](const float* r) { return ((r[0] * p.x + r[1] * p.y) + r[2] * p.z) + r[3]; };
  return {row(pose), row(pose + 4), row(pose + 8)};
}

DEVICE const float* knot_of(const Sensor& sensor, int knot) { return sensor.poses + 12 * (1 + knot); }

// The body moves with the sensor, so it is where it seems to be.
DEVICE bool is_on_the_robot(const Sensor& sensor, float3 p) { return contains(sensor.ego_box, apply(sensor.poses, p)); }

DEVICE void keep_if(bool wanted, float4& place, float3 p, float intensity) {
  place = {wanted && is_finite(p) ? p.x : NOT_A_NUMBER, p.y, p.z, intensity};
}

DEVICE float3 deskewed(const Sensor& sensor, float share_of_sweep, float3 p) {
  const float knots = share_of_sweep * (KNOTS - 1);
  const float before = clamp(floorf(knots), 0.f, KNOTS - 2.f), share = knots - before;
  const float3 start = apply(knot_of(sensor, before), p), way = apply(knot_of(sensor, before + 1), p) - start;
  return start + float3{way.x * share, way.y * share, way.z * share};
}

// Reads a cloud; writes its points in the merged frame.
KERNEL place_returns(const __grid_constant__ Sensor sensor, const __grid_constant__ Lidar lidar) {
  for (int i : each_thread(lidar.cloud.count)) {
    const float3 p = read_point(lidar.cloud, i);
    const bool wanted = is_valid(lidar.cloud, p) && !is_on_the_robot(sensor, p) &&
                        !(lidar.snow_range && is_flake(lidar.nearest, p, lidar.snow_range));
    const float share = lidar.times.values.data ? share_of_sweep(lidar.times, i) : 0;
    const float3 moved = sensor.is_deskewed ? deskewed(sensor, share, p) : apply(knot_of(sensor, 0), p);
    sensor.times[i] = sensor.start + sensor.duration * share;
    keep_if(wanted, sensor.placed[i], moved, read_float(lidar.intensities, i));
  }
}

// NaN where there is no depth.
DEVICE float metres_at(const DepthImage& image, int row, int column) {
  if (row < 0 || column < 0 || row >= image.height || column >= image.width) return NOT_A_NUMBER;
  const int pixel = row * image.width + column;
  const float value = image.depths.datatype == UINT16 ? read_plain<u16>(image.depths, pixel) : read_float(image.depths, pixel);
  return value > 0 && value < SATURATED ? value * image.metres : NOT_A_NUMBER;
}

DEVICE bool lies_well_between(float z, float one, float other) {
  const float jump = z * DEPTH_JUMP;
  return (one - z > jump && other - z < -jump) || (one - z < -jump && other - z > jump);
}

DEVICE bool is_flying(const DepthImage& image, int row, int column, float z) {
  return lies_well_between(z, metres_at(image, row - 1, column), metres_at(image, row + 1, column)) ||
         lies_well_between(z, metres_at(image, row, column - 1), metres_at(image, row, column + 1));
}

// Whether no pixel on the square around it has about its depth.
DEVICE bool is_alone(const DepthImage& image, int row, int column, float z, int radius) {
  const auto matches = [&](int down, int right) { return fabsf(metres_at(image, row + down, column + right) - z) <= z * SAME_DEPTH; };
  if (matches(0, -radius)) return false;  // as it mostly does
  for (int along = -radius; along < radius; ++along)
    if (matches(-radius, along) || matches(along, radius) || matches(radius, -along) || matches(-along, -radius)) return false;
  return true;
}

// One square would let two speckles vouch for each other.
DEVICE bool is_speckle(const DepthImage& image, int row, int column, float z) {
  return is_alone(image, row, column, z, image.speckle_radius) || is_alone(image, row, column, z, 2 * image.speckle_radius);
}

DEVICE float2 ray_of(const DepthImage& image, int row, int column) {
  if (!image.rays) return {(column - image.pinhole[0]) * image.pinhole[2], (row - image.pinhole[1]) * image.pinhole[3]};
  const float* x = image.rays + row * image.width + column;
  return {x[0], x[image.height * image.width]};
}

// Reads a depth image; writes its points in the merged frame.
KERNEL place_pixels(const __grid_constant__ Sensor sensor, const __grid_constant__ DepthImage image) {
  const int columns = divide_up(image.width, image.stride);
  for (int i : each_thread(divide_up(image.height, image.stride) * columns)) {
    const int row = i / columns * image.stride, column = i % columns * image.stride;
    const float z = metres_at(image, row, column);
    const float2 ray = ray_of(image, row, column);
    const float3 p = {ray.x * z, ray.y * z, z};
    const bool wanted = squared_length(p.x, p.y, p.z) >= image.min_range * image.min_range &&
                        !(image.max_depth && z > image.max_depth) && !is_on_the_robot(sensor, p) &&
                        !(image.drop_flying_pixels && is_flying(image, row, column, z)) &&
                        !(image.speckle_radius && is_speckle(image, row, column, z));
    keep_if(wanted, sensor.placed[i], apply(knot_of(sensor, 0), p), 0);
    sensor.times[i] = sensor.start;
  }
}

DEVICE int is_kept(const Table& table, int point) { return !isnan(table.placed[point].x); }

// Reads the placed points; writes how many each block keeps.
KERNEL count_points(const __grid_constant__ Table table) {
  count_kept(table.count, table.kept_by_block, [&](int point) { return is_kept(table, point); });
}

// Reads the placed points; writes the rows of those that are kept, and where each sensor's end.
KERNEL write_rows(const __grid_constant__ Table table) {
  const auto write = [&](int point, int kept, int row) {
    const int sensor = sensor_of(table.viewpoints, point);
    if (point + 1 == table.viewpoints.ends[sensor]) table.kept_ends[sensor] = row + kept;
    if (!kept) return;
    const float3 viewpoint = offset_of(table.viewpoints, sensor);
    const float4 p = table.placed[point];
    const float4 source = {viewpoint.x, viewpoint.y, viewpoint.z, __uint_as_float(table.numbers[sensor])};
    float* at = table.rows + i64(row) * table.columns;
    if (table.columns == 8) {
      reinterpret_cast<float4*>(at)[0] = p, reinterpret_cast<float4*>(at)[1] = source;
      return;
    }
    const float values[] = {p.x, p.y, p.z, p.w, source.x, source.y, source.z, source.w, table.times[point]};
    for (int i = 0; i < 9; ++i) at[i] = values[i];
  };
  place_kept(table.count, table.kept_by_block, [&](int point) { return is_kept(table, point); }, write);
}
