// The spherical projection of RangeNet++.
#include "frames/cloud.cuh"

struct Projection {
  double up;  // radians
  double down;
  float rounded_up;
  float rounded_down;
  int height;
  int width;
};

struct Projected {
  int pixel;
  bool outside;  // well above or below the field of view
};

constexpr u64 EMPTY = ~u64(0);

DEVICE int pixel_count(const Projection& projection) { return projection.height * projection.width; }

DEVICE float range_of(float3 p) { return fminf(sqrtf(squared_length(p.x, p.y, p.z)), 1e30f); }

constexpr double MARGIN = 0.55;  // of the image's height, from its middle: what lies beyond is outside

// Where a point falls, as shares of the image's width and height.
template <class Real>
DEVICE void find_shares(Real x, Real y, Real z, Real up, Real down, Real& across, Real& below) {
  across = (1 - atan2(y, x) / Real(3.141592653589793)) / 2;
  below = 1 - (atan2(z, sqrt(x * x + y * y)) - down) / (up - down);
}

template <class Real>
DEVICE Projected to_pixel(const Projection& projection, Real across, Real below) {
  const int row = clamp(int(projection.height * below), 0, projection.height - 1);
  const int column = clamp(int(projection.width * across), 0, projection.width - 1);
  return {row * projection.width + column, fabs(below - Real(0.5)) > Real(MARGIN)};
}

__device__ __noinline__ Projected project_exactly(const Projection& projection, float3 p) {
  double across, below;
  find_shares<double>(p.x, p.y, p.z, projection.up, projection.down, across, below);
  return to_pixel(projection, across, below);
}

// In float, each maths library puts other points on the far side of a pixel's edge. So a point whose pixel depends
// on the rounding, about one in 400, is projected again in double, as on the CPU.
DEVICE Projected project_point(const Projection& projection, float3 p) {
  float across, below;
  find_shares(p.x, p.y, p.z, projection.rounded_up, projection.rounded_down, across, below);
  const float across_error = 5e-7f, below_error = 1e-6f / (projection.rounded_up - projection.rounded_down) + 1e-6f;
  const Projected low = to_pixel(projection, across - across_error, below - below_error);
  const Projected high = to_pixel(projection, across + across_error, below + below_error);
  const float squared = p.x * p.x + p.y * p.y;
  const bool is_sure = low.pixel == high.pixel && low.outside == high.outside && squared > 1e-30f && squared < 1e30f;
  return is_sure ? low : project_exactly(projection, p);
}

// The nearest point wins a pixel, and the lowest index a tie, in whatever order threads arrive.
DEVICE void compete(u64& pixel, float3 p, int point) { atomicMin(&pixel, pack_key(__float_as_int(range_of(p)), point)); }
