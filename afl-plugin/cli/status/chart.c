// A line chart over a campaign's time, as inline SVG.
#include "afl-plugin/cli/status/chart.h"

#include <stdio.h>

enum { WIDTH = 520, HEIGHT = 250, LEFT = 56, RIGHT = 500, TOP = 10, BOTTOM = 205, MOST_TICKS = 5 };

// The smallest of 1, 2, 5, 10, 20 ... of which MOST_TICKS reach `range`.
static double tick_for(double range) {
  double tick = 1;
  for (int i = 0; tick * MOST_TICKS < range; i++) tick *= i % 3 == 1 ? 2.5 : 2;
  return tick;
}

// Returns the value at the top.
static double print_value_axis(double most) {
  double tick = tick_for(most);
  int count = 1;
  while (count * tick < most) count++;
  for (int i = 0; i <= count; i++) {
    double value = i * tick;
    double unit = count * tick >= 1e6 ? 1e6 : count * tick >= 1e4 ? 1e3 : 1;
    int y = BOTTOM - (BOTTOM - TOP) * i / count;
    printf("<path class=grid d='M%d %dH%d'/><text x=%d y=%d text-anchor=end>%g%s</text>\n", LEFT, y,
           RIGHT, LEFT - 8, y + 4, value / unit,
           !i || unit == 1 ? ""
           : unit == 1e3   ? "k"
                           : "M");
  }
  return count * tick;
}

static void print_time_axis(double seconds) {
  static const struct unit {
    double seconds;
    const char *name;
  } units[] = {{86400, "days"}, {3600, "hours"}, {60, "minutes"}, {1, "seconds"}};
  const struct unit *unit = units;
  while (unit->seconds > 1 && seconds < 3 * unit->seconds) unit++;
  double range = seconds / unit->seconds;
  double tick = tick_for(range / 1.5);
  for (int i = 0; i * tick <= range; i++)
    printf("<text x=%.1f y=%d text-anchor=middle>%g</text>\n",
           LEFT + (RIGHT - LEFT) * i * tick / range, BOTTOM + 18, i * tick);
  printf("<text x=%d y=%d text-anchor=middle>%s of fuzzing</text>\n", (LEFT + RIGHT) / 2,
         HEIGHT - 6, unit->name);
}

void print_chart(const char *title, const double values[STEPS], double seconds) {
  double most = 0;
  for (int step = 0; step < STEPS; step++)
    if (values[step] > most) most = values[step];
  printf(
      "<figure><figcaption>%s</figcaption>\n<svg viewBox='0 0 %d %d' role=img aria-label='%s'>\n",
      title, WIDTH, HEIGHT, title);
  double top = print_value_axis(most);
  print_time_axis(seconds);
  double x = 0, y = 0;
  printf("<polyline points='");
  for (int step = 0; step < STEPS; step++) {
    if (values[step] < 0) continue;
    x = LEFT + (RIGHT - LEFT) * (step + 1.0) / STEPS;
    y = BOTTOM - (BOTTOM - TOP) * values[step] / top;
    printf("%.1f,%.1f ", x, y);
  }
  printf("'/><circle cx=%.1f cy=%.1f r=3><title>%.0f</title></circle></svg></figure>\n", x, y,
         values[STEPS - 1]);
}
