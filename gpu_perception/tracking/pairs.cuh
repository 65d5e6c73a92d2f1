// How well a box continues a track: the counterpart of pairs.py.
#include "tracking/track.cuh"

struct Viewpoint {
  bool known;
  double position[2];
};

DEVICE void turn(double* vector, double cos, double sin) {
  const double x = vector[0], y = vector[1];
  vector[0] = x * cos - y * sin;
  vector[1] = x * sin + y * cos;
}

DEVICE double gate_of(const Track& track) { return fmin(GATE + 3 * sqrt(track.pp), WIDEST_GATE); }

DEVICE double squared_distance(const Track& track, const Track& box) {
  double offset[3];
  for (int axis = 0; axis < 3; ++axis) offset[axis] = track.position[axis] - box.position[axis];
  return track.alive ? (offset[0] * offset[0] + offset[1] * offset[1]) + offset[2] * offset[2] : INF;
}

DEVICE bool are_near(const Track& track, const Track& box) {
  const double reach = (gate_of(track) + HALF_A_CAR) * box.scale;
  return squared_distance(track, box) < fmin(reach * reach, box.squared_reach);
}

class Pair {
 public:
  double motion[3];    // beyond the prediction
  double resized = 0;  // the summed changes of size
  double extra_noise = 0;  // of the motion, from those
  double distance;
  float cost;

  DEVICE Pair(const Track& track, const Track& box, const Viewpoint& viewpoint) {
    double shift[3], towards[2];  // along the box's own axes
    for (int axis = 0; axis < 3; ++axis) shift[axis] = box.position[axis] - track.position[axis];
    for (int axis = 0; axis < 2; ++axis) towards[axis] = viewpoint.position[axis] - box.position[axis];
    turn(shift, box.cos, -box.sin);
    turn(towards, box.cos, -box.sin);
    const double alike = fabs(track.cos * box.cos + track.sin * box.sin);
    const double crossed = fabs(track.sin * box.cos - track.cos * box.sin);

#pragma unroll
    for (int axis = 0; axis < 3; ++axis) {
      const bool level = axis < 2;
      const double before = level ? track.size[axis] * alike + track.size[1 - axis] * crossed : track.size[axis];
      const double growth = (box.size[axis] - before) / 2, slack = fmax(fabs(growth) - JITTER, 0.);
      motion[axis] = shift[axis] - fmin(fmax(shift[axis], -slack), slack);
      resized += slack;
      const bool faces_sensor = level && fabs(towards[axis]) - box.size[axis] / 2 > EDGE_ON * fabs(towards[1 - axis]);
      if (viewpoint.known && faces_sensor && box.size[1 - axis] > BROAD) {
        const double of_near_side = shift[axis] + (towards[axis] > 0 ? growth : -growth);
        if (fabs(of_near_side) < SURFACE_GATE + 2 * sqrt(track.pp)) {
          motion[axis] = of_near_side;
          continue;
        }
      }
      extra_noise += slack;
    }
    turn(motion, box.cos, box.sin);
    resized /= box.scale;
    extra_noise /= box.scale;
    distance = sqrt(motion[0] * motion[0] + motion[1] * motion[1]) / box.scale;
    cost = (BASE_COST + distance + RESIZE_COST * resized + RISE_COST * fabs(motion[2]) / box.scale +
            CLASS_COST * (track.label != box.label)) *
           (double(TRUST + track.misses) / (TRUST + min(track.hits, TRUST)));
  }
};
