// Fractal curves as arrays of points and as paths. It prints their lengths and draws nothing.
int steps;
usersetting();

struct Segment {
  pair start, stop;
  void operator init(pair start, pair stop) {
    this.start = start;
    this.stop = stop;
  }
}

Segment[] refine(Segment[] segments, real angle) {
  Segment[] finer;
  for (Segment s : segments) {
    pair third = (s.stop - s.start) / 3;
    pair[] points = {s.start, s.start + third, s.start + third + third * dir(angle), s.stop - third, s.stop};
    finer.append(sequence(new Segment(int i) { return Segment(points[i], points[i + 1]); }, 4));
  }
  return finer;
}

for (int step = 0; step < steps; ++step) {
  Segment[] segments = {Segment((0, 0), (100, step))};
  for (int depth = 0; depth < 6; ++depth) segments = refine(segments, 50 + step % 20);
  guide outline;
  for (Segment s : segments) outline = outline -- s.start;
  write(arclength(rotate(step) * (path)outline));
}
