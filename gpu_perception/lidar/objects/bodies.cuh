// Whole boxes and the names of movers: the counterpart of bodies.py and shape.py.
#include "frames/sectors.cuh"
#include "lidar/objects/filter.cuh"

DEVICE Body body_of(const Job& job, const Track& track, double gap) {
  const Box& box = track.box;
  const bool is_like_a_car = job.remember_size && box.length > CAR.whole_length / 2 && box.length < CAR.longest &&
                             box.width > CAR.whole_width / 2 && box.width < LORRY.widest &&
                             box.height > CAR.usual - 0.2 && box.height < CAR.highest;
  const bool is_known = track.along > 0;
  if (!(track.belief > 0 || is_known || is_like_a_car) || box.label == STRUCTURE) return {box.axis, gap};

  const Complex turn = along(box.axis, track.heading);
  const double speed = length_of(track.velocity);
  const bool is_small = box.length < BICYCLE.longest && track.across <= VEHICLE_WIDTH;
  const bool steers = track.belief > 0 && speed > (is_small ? SLOWEST : STEERING_SPEED);
  const bool stays = is_known && (track.moved_at > 0 || box.length < PARTIAL_VIEW * track.along);
  const Complex nearest = is_known && fabs(turn.y) > fabs(turn.x) ? Complex{0, 1} * box.axis : box.axis;
  return {steers ? 1 / speed * track.velocity : stays ? track.heading : nearest, gap, true, is_like_a_car, !(steers || stays)};
}

// A box, as its ends along and across an axis, from the sensor.
class Span {
 public:
  Complex axis;
  double low[2], high[2];

  DEVICE double size(int side) const { return high[side] - low[side]; }
  DEVICE Complex middle() const { return {(low[0] + high[0]) / 2, (low[1] + high[1]) / 2}; }

  DEVICE Span resized(const Job& job, const double* wanted, Complex expected) const {
    Span whole = *this;
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      const double missing = fmax(wanted[side] - size(side), 0.);
      const double before = room(job, side, -1, missing), behind = room(job, side, 1, missing);
      const double full = fmin(wanted[side], size(side) + before + behind);
      const double least = fmax(fmin(high[side] - full, low[side]), low[side] - before);
      const double most = fmin(fmax(high[side] - full, low[side]), high[side] + behind - full);
      whole.low[side] = clamp((side ? expected.y : expected.x) - full / 2, least, most), whole.high[side] = whole.low[side] + full;
    }
    return whole;
  }

 private:
  DEVICE double room(const Job& job, int side, double sign, double missing) const {
    const Complex own = along(job.turn, axis), centre = own * middle(), outwards = own * (side ? Complex{0, sign} : Complex{sign, 0});
    const auto is_hidden = [&](int probe, double edge) {
      const Complex p = centre + outwards * Complex{size(side) / 2 + missing * ((probe + 0.5) / PROBES), side ? 0 : edge * size(1)};
      return length_of(p) >= job.shadows[sector_of(p.x, p.y, SHADOW_SECTORS)];
    };
    int hidden = 0;
    while (missing > 0 && hidden < PROBES && is_hidden(hidden, 0.4) && is_hidden(hidden, -0.4)) ++hidden;
    return missing * hidden / PROBES;
  }
};

DEVICE Span seen_of(const Job& job, const Box& box, const Body& body, const Measurement& found) {
  if (!body.is_own_axis && isfinite(found.outline[0]))
    return {body.axis, {found.outline[0], found.outline[1]}, {found.outline[2], found.outline[3]}};
  const Complex middle = along(body.axis, box.place - job.origin), turn = along(body.axis, box.axis);
  const Complex half = 0.5 * (fabs(turn.x) * Complex{box.length, box.width} + fabs(turn.y) * Complex{box.width, box.length});
  return {body.axis, {middle.x - half.x, middle.y - half.y}, {middle.x + half.x, middle.y + half.y}};
}

DEVICE void name(Track& track, double length, double width, double evidence) {
  if (!track.moving || track.belief < MOST_BELIEF || track.kind == VEHICLE_LABEL) return;
  const double height = track.box.height;
  const bool is_fast = length_of(track.velocity) > RUNNING_SPEED, is_long = length > PERSON.widest;
  const bool is_upright = height > 1 && height < PERSON.highest && width < PERSON.widest && evidence > 0;
  if (is_upright && !is_long && !is_fast) track.kind = PERSON_LABEL;
  if (is_upright && is_long && length < BICYCLE.longest && is_fast) track.kind = CYCLIST_LABEL;
  if (height > CAR.lowest && (length > MOTORCYCLE.longest || (width > BICYCLE.widest && is_fast))) track.kind = VEHICLE_LABEL;
}

DEVICE u32 name_of(const Track& track) {
  const double longest = track.kind == PERSON_LABEL ? BICYCLE.widest : BICYCLE.longest;
  return track.kind == VEHICLE_LABEL || track.box.length < longest ? track.kind : 0;
}

// Returns whether it is a vehicle.
DEVICE bool update_body(const Job& job, Track& track, const Body& body, const Measurement& found, bool is_parted) {
  const Span seen = seen_of(job, track.box, body, found);
  const bool is_known = track.along > 0;
  if (track.moving) track.moved_at = job.time - track.born_at;
  name(track, seen.size(0), seen.size(1), found.evidence);
  const bool may_be_a_car = (body.is_like_a_car || track.across > VEHICLE_WIDTH) && fmax(seen.size(0), seen.size(1)) < CAR.longest;
  const bool is_vehicle = (may_be_a_car || track.kind == VEHICLE_LABEL) && seen.size(1) < LORRY.widest + 0.5;

  double wanted[] = {seen.size(0), seen.size(1)};
  if (is_vehicle) {
    wanted[0] = fmax(wanted[0], clamp(track.along, CAR.whole_length, LORRY.longest));
    wanted[1] = fmax(wanted[1], clamp(track.across, CAR.whole_width, CAR.widest));
  } else if (is_known && track.moved_at > 0) {
    const double own[] = {double(found.intruders[2]) - found.intruders[0], double(found.intruders[3]) - found.intruders[1]};
    const double longer = LENGTHENING * body.gap * !is_parted, wider = WIDENING * body.gap * !is_parted;
    const double narrower = WIDENING * body.gap * (is_parted && own[1] > 0);
    wanted[0] = clamp(wanted[0], track.along - longer, fmax(track.along + longer, own[0]));
    wanted[1] = clamp(wanted[1], track.across - wider, fmax(track.across + wider - narrower, own[1]));
  }
  const Complex expected = along(body.axis, track.centre + body.gap * track.moving * track.velocity - job.origin);
  const Span whole = seen.resized(job, wanted, is_known ? expected : seen.middle());

  const bool is_kept = is_vehicle || track.moved_at > 0;
  track.centre = job.origin + body.axis * whole.middle(), track.heading = body.axis;
  track.along = whole.size(0) * is_kept, track.across = whole.size(1) * is_kept;
  if (is_vehicle) track.box.cost = VEHICLE_COST, track.box.gate = !(track.hits > TRUST && track.belief == 0);
  return is_vehicle;
}

DEVICE void widen_if_a_hidden_vehicle(Track& track) {
  if (track.box.cost != VEHICLE_COST || track.misses != 1) return;
  track.box.place = track.centre, track.box.axis = track.heading, track.box.length = track.along, track.box.width = track.across;
}
