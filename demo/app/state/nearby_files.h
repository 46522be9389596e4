// Finds the transcript that lies beside a recording, and the recording that lies beside a transcript.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace pinna::demo {

// Returns whether a file's name ends as that of JSON, SubRip or WebVTT does.
bool is_transcript_name(const std::string& path);

// Returns the paths of the files in a folder whose names are wanted, with the one that changed last first.
std::vector<std::string> files_in(const std::string& folder, const std::function<bool(const std::string&)>& is_wanted);

// These return an empty string if there is no such file. The transcript of talk.mp4 may be talk.mp4.json, talk.srt or
// talk.en.vtt, for example. Of several, the newest is taken.
std::string transcript_beside(const std::string& media_path);
std::string media_beside(const std::string& transcript_path);

}  // namespace pinna::demo
