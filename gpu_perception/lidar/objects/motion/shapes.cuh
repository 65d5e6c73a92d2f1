// Boxes that remember their size: the counterpart of shapes.py.
#include "lidar/objects/motion/job.cuh"

DEVICE double dot(const double* a, const double* b) { return a[0] * b[0] + a[1] * b[1]; }
DEVICE double cross(const double* a, const double* b) { return a[0] * b[1] - a[1] * b[0]; }

// Adds what is remembered to the box that was seen, and returns whether any of it applies.
DEVICE bool complete(const History& object, double time, LevelBox& seen) {
  const LevelBox& old = object.box;
  const double elapsed = time - object.seen_at;
  double cos = fabs(dot(old.axis, seen.axis)), sin = fabs(cross(old.axis, seen.axis));

  // All is measured along the old box's length, or along the new side that is nearest to it.
  LevelBox whole = seen;
  if (seen.length < PARTIAL_VIEW * old.length) whole.axis[0] = old.axis[0], whole.axis[1] = old.axis[1];
  else if (fmin(cos, sin) >= TURNED) return false;
  else if (sin > cos) whole.axis[0] = -seen.axis[1], whole.axis[1] = seen.axis[0], cos = 0, sin = 1;
  else cos = 1, sin = 0;
  const double along = seen.length * cos + seen.width * sin, across = seen.length * sin + seen.width * cos;
  const double kept = exp(-elapsed / FADING);
  const double longer = kept * fmax(old.length - along, 0.), wider = kept * fmax(old.width - across, 0.);
  whole.length = along + longer, whole.width = across + wider;
  const bool was_vehicle = old.length > VEHICLE_LENGTH && old.width > VEHICLE_WIDTH;
  if (!(was_vehicle && whole.length < VAN_LENGTH && whole.width < fmin(whole.length, VAN_WIDTH))) return false;

  double offset[2];
  for (int axis = 0; axis < 2; ++axis)
    offset[axis] = old.centre[axis] + elapsed * object.velocity[axis] * object.moving - seen.centre[axis];
  const double ahead = fmin(fmax(dot(whole.axis, offset), -longer / 2), longer / 2);
  const double left = fmin(fmax(cross(whole.axis, offset), -wider / 2), wider / 2);
  whole.centre[0] += ahead * whole.axis[0] - left * whole.axis[1];
  whole.centre[1] += ahead * whole.axis[1] + left * whole.axis[0];
  seen = whole;
  return true;
}

// Updates the object's box and, where it grows, `box` in the clusters' frame and form.
DEVICE void remember_size(const Job& job, History& object, const Sighting& sighting, float* box) {
  constexpr double PI = 3.141592653589793;
  const double* seen = sighting.box;
  LevelBox whole = {{seen[0], seen[1]}, {cos(seen[6]), sin(seen[6])}, seen[3], seen[4]};
  const bool applies = complete(object, job.time, whole);
  object.box = whole;
  if (!applies) return;
  const double* shift = job.to_fixed.translation;
  turn_back(job, whole.centre[0] - shift[0], whole.centre[1] - shift[1], seen[2] - shift[2], box);
  const double yaw = atan2(whole.axis[1], whole.axis[0]) - job.to_fixed.yaw;
  box[3] = whole.length, box[4] = whole.width, box[6] = yaw - PI * floor(yaw / PI + ROUND_HALF_UP);
}
