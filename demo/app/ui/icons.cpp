#include "demo/app/ui/icons.h"

#include <cmath>
#include <initializer_list>
#include <numbers>

namespace pinna::demo {
namespace {

// A Pen draws in coordinates that run from -8 to 8 across the icon.
class Pen {
 public:
  Pen(ImVec2 centre, float size, ImU32 tint)
      : centre_{std::floor(centre.x), std::floor(centre.y)}, unit_(size / 16), tint_(ImGui::GetColorU32(tint)) {}

  const Pen& line(std::initializer_list<ImVec2> points, ImDrawFlags flags = 0) const {
    for (const ImVec2 point : points) list_.PathLineTo(at(point));
    return stroke(flags);
  }
  const Pen& outline(std::initializer_list<ImVec2> points) const { return line(points, ImDrawFlags_Closed); }
  // Angles are measured clockwise from three o'clock.
  const Pen& arc(ImVec2 centre, float radius, float from_turns = 0, float to_turns = 1) const {
    constexpr float turn = 2 * std::numbers::pi_v<float>;
    list_.PathArcTo(at(centre), radius * unit_, from_turns * turn, to_turns * turn, 24);
    return stroke(0);
  }
  const Pen& block(ImVec2 from, ImVec2 to, float rounding = 1) const {
    list_.AddRectFilled(at(from), at(to), tint_, rounding * unit_);
    return *this;
  }
  const Pen& dot(ImVec2 centre, float radius) const {
    list_.AddCircleFilled(at(centre), radius * unit_, tint_, 24);
    return *this;
  }
  void triangle(ImVec2 a, ImVec2 b, ImVec2 c) const { list_.AddTriangleFilled(at(a), at(b), at(c), tint_); }

 private:
  ImVec2 at(ImVec2 point) const { return {centre_.x + point.x * unit_, centre_.y + point.y * unit_}; }
  const Pen& stroke(ImDrawFlags flags) const {
    list_.PathStroke(tint_, flags, 1.5F * unit_);
    return *this;
  }

  ImDrawList& list_ = *ImGui::GetWindowDrawList();
  ImVec2 centre_;
  float unit_;
  ImU32 tint_;
};

}  // namespace

void draw_icon(Icon icon, ImVec2 centre, float size, ImU32 tint) {
  const Pen pen(centre, size, tint);
  switch (icon) {
    case Icon::none: break;
    case Icon::logo:
      pen.dot({-4.5, 0}, 1.8F).arc({-4.5, 0}, 6, -0.15F, 0.15F).arc({-4.5, 0}, 10.5, -0.13F, 0.13F);
      break;
    case Icon::folder: pen.outline({{-6.5, -5.5}, {-2, -5.5}, {0, -3.5}, {6.5, -3.5}, {6.5, 5.5}, {-6.5, 5.5}}); break;
    case Icon::record: pen.dot({0, 0}, 5); break;
    case Icon::stop: pen.block({-5, -5}, {5, 5}, 2); break;
    case Icon::play: pen.triangle({-3.5, -6}, {6.5, 0}, {-3.5, 6}); break;
    case Icon::pause: pen.block({-5, -6}, {-1, 6}).block({1, -6}, {5, 6}); break;
    case Icon::search: pen.arc({-1, -1}, 4.5).line({{2.3F, 2.3F}, {6, 6}}); break;
    case Icon::close: pen.line({{-4, -4}, {4, 4}}).line({{4, -4}, {-4, 4}}); break;
    case Icon::plus: pen.line({{0.5, -4.5}, {0.5, 5.5}}).line({{-4.5, 0.5}, {5.5, 0.5}}); break;
    case Icon::minus: pen.line({{-4.5, 0.5}, {5.5, 0.5}}); break;
    case Icon::up: pen.line({{-4, 2}, {0, -2}, {4, 2}}); break;
    case Icon::down: pen.line({{-4, -2}, {0, 2}, {4, -2}}); break;
    case Icon::check: pen.line({{-5, 0}, {-1.5, 3.5}, {5, -4}}); break;
    case Icon::copy:
      pen.outline({{-2.5, -2.5}, {6.5, -2.5}, {6.5, 6.5}, {-2.5, 6.5}}).line({{-5.5, 3}, {-5.5, -5.5}, {3, -5.5}});
      break;
    case Icon::save:
      pen.line({{0.5, -7}, {0.5, 2}})
          .line({{-3, -1}, {0.5, 2.5}, {4, -1}})
          .line({{-5.5, 3}, {-5.5, 6.5}, {6.5, 6.5}, {6.5, 3}});
      break;
    case Icon::again: pen.arc({0, 0}, 5.5, 0.07F, 0.9F).triangle({6.5, -6.5}, {6.5, -1}, {1, -1}); break;
    case Icon::pencil: pen.outline({{-5.5, 5.5}, {-4.8F, 2}, {3, -5.8F}, {5.8F, -3}, {-2, 4.8F}}); break;
    case Icon::alert: pen.arc({0, 0}, 7).line({{0, -4}, {0, 1}}).dot({0, 3.5}, 1); break;
    case Icon::undo:
      pen.line({{-2.5, -6}, {-6, -2.5}, {-2.5, 1}}).line({{-6, -2.5}, {2, -2.5}}).arc({2, 1.5}, 4, -0.25F, 0.25F);
      pen.line({{2, 5.5}, {-2, 5.5}});
      break;
    case Icon::redo:
      pen.line({{2.5, -6}, {6, -2.5}, {2.5, 1}}).line({{6, -2.5}, {-2, -2.5}}).arc({-2, 1.5}, 4, 0.25F, 0.75F);
      pen.line({{-2, 5.5}, {2, 5.5}});
      break;
    case Icon::swap:
      pen.line({{-6, -3.5}, {5.5, -3.5}}).line({{3, -6}, {5.5, -3.5}, {3, -1}});
      pen.line({{6, 3.5}, {-5.5, 3.5}}).line({{-3, 1}, {-5.5, 3.5}, {-3, 6}});
      break;
    case Icon::split:
      pen.line({{-6, 0.5}, {7, 0.5}}).line({{-2.5, -3}, {0.5, -6}, {3.5, -3}}).line({{-2.5, 4}, {0.5, 7}, {3.5, 4}});
      break;
    case Icon::merge:
      pen.line({{-6, 0.5}, {7, 0.5}}).line({{-2.5, -6}, {0.5, -3}, {3.5, -6}}).line({{-2.5, 7}, {0.5, 4}, {3.5, 7}});
      break;
    case Icon::captions:
      pen.outline({{-7.5, -5.5}, {7.5, -5.5}, {7.5, 5.5}, {-7.5, 5.5}}).line({{-4, -0.5}, {4, -0.5}});
      pen.line({{-2.5, 2.5}, {2.5, 2.5}});
      break;
    case Icon::more: pen.dot({-5, 0}, 1.5).dot({0, 0}, 1.5).dot({5, 0}, 1.5); break;
  }
}

}  // namespace pinna::demo
