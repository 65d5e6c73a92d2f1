// The spherical projection of RangeNet++.
#include "frames/cloud.cuh"

struct Projection {
  double up;  // radians
  double down;
  int height;
  int width;
};

struct Aim {
  int pixel;
  bool outside;  // well above or below the field of view
};

constexpr u64 EMPTY = ~u64(0);

DEVICE int pixel_count(const Projection& projection) { return projection.height * projection.width; }

DEVICE float range_of(float3 p) { return fminf(sqrtf(squared_length(p.x, p.y, p.z)), 1e30f); }

// In double: in float, each maths library puts other points on the far side of a pixel's edge.
DEVICE Aim aim(const Projection& projection, float3 p) {
  constexpr double PI = 3.141592653589793;
  const double x = p.x, y = p.y, z = p.z;
  const double across = (1 - atan2(y, x) / PI) / 2;
  const double below = 1 - (atan2(z, sqrt(x * x + y * y)) - projection.down) / (projection.up - projection.down);
  const int row = clamp(int(projection.height * below), 0, projection.height - 1);
  const int column = clamp(int(projection.width * across), 0, projection.width - 1);
  return {row * projection.width + column, fabs(below - 0.5) > 0.55};
}

// The nearest point wins a pixel, and the lowest index a tie, in whatever order threads arrive.
DEVICE void compete(u64& pixel, float3 p, int point) { atomicMin(&pixel, pack_key(__float_as_int(range_of(p)), point)); }
