#include "demo/app/ui/video_panel.h"

#include <SDL_opengl.h>

#include <algorithm>
#include <cmath>

#include "cli/common/text.h"
#include "demo/app/state/segment_edits.h"
#include "demo/app/ui/widgets.h"

namespace pinna::demo {
namespace {

// The segment that is being corrected shows as it is typed.
std::string cue_at(const Document& document, int64_t ms) {
  const std::optional<size_t> index = document.transcript.segment_during(ms);
  if (!index) return {};
  const bool is_drafted = document.draft && document.draft->segment == *index;
  return tidy_lines(is_drafted ? document.draft->text : document.transcript[*index].text);
}

void draw_cue(const std::string& cue, const Box& screen) {
  const Box safe = screen.inset(px(10), std::round(screen.height() / 16));
  const TextStyle style = screen.width() >= px(460)   ? TextStyle::reading
                          : screen.width() >= px(290) ? TextStyle::caption
                                                      : TextStyle::small_caption;
  const Text& text = fonts().lay_out(cue, style, safe.width(), Align::centre);
  const ImVec2 origin{safe.left, safe.bottom - text.size().y};
  std::vector<TextLayout::Span> lines(text.lines, {0, INFINITY, -INFINITY});
  for (const TextLayout::Span& span : text.spans_of(0, cue.size()))
    lines[span.line] = {span.line, std::min(lines[span.line].left, span.left),
                        std::max(lines[span.line].right, span.right)};
  ImGui::PushClipRect(screen.min(), screen.max(), true);
  for (const TextLayout::Span& line : lines) fill(box_of(text, line, origin).inset(-px(5), 0), rgb(0, 190));
  fonts().draw(text, origin, rgb(0xffffff));
  ImGui::PopClipRect();
}

}  // namespace

VideoPanel::~VideoPanel() {
  if (texture_ != 0) glDeleteTextures(1, &texture_);
}

void VideoPanel::upload(const std::shared_ptr<const Picture>& picture) {
  const bool is_new = texture_ == 0;
  if (is_new) glGenTextures(1, &texture_);
  glBindTexture(GL_TEXTURE_2D, texture_);
  if (is_new) {
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, Picture::width, Picture::height, 0, GL_RGBA, GL_UNSIGNED_BYTE, nullptr);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_LINEAR);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, GL_CLAMP_TO_EDGE);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, GL_CLAMP_TO_EDGE);
  }
  glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, Picture::width, Picture::height, GL_RGBA, GL_UNSIGNED_BYTE,
                  picture->pixels.data());
  uploaded_ = picture;
}

void VideoPanel::draw(App& app, const Document& document, Box box) {
  const float height = std::floor(std::min(box.height(), box.width() * Picture::height / Picture::width));
  if (height < px(40)) return;
  const Box screen = box.cut_top(height).cut_right(std::round(height * Picture::width / Picture::height));
  if (clickable(screen, "video")) app.toggle_playback();
  fill(screen, rgb(0), px(corner));
  if (const std::shared_ptr<const Picture> picture = app.picture()) {
    if (picture != uploaded_) upload(picture);
    ImGui::GetWindowDrawList()->AddImageRounded(texture_id(texture_), screen.min(), screen.max(), {0, 0}, {1, 1},
                                                rgb(0xffffff), px(corner));
  }
  if (const std::string cue = cue_at(document, app.player().position_ms()); !cue.empty()) draw_cue(cue, screen);
}

}  // namespace pinna::demo
