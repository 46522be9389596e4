// Corrects the times of segments and words with the VAD's regions, which are more precise than a model's timestamps.
// Times are in ms on the chunk's timeline.
#pragma once

#include "audio/audio_chunk.h"
#include "text/transcript.h"

namespace pinna {

// Returns the length of a text in letters of ordinary English, as a measure of the time that it takes to say. Bytes of
// UTF-8 serve well for that in most scripts, but a digit stands for a whole word.
int64_t spoken_length(std::string_view text);

// Moves a frame into the nearest pause, if that is within a timestamp's usual error. A timestamp near a pause stands
// for that pause; taken as it is, it would cut a word.
int64_t snap_to_pause(int64_t frame, const AudioChunk& chunk);

// Drops the segments that have no words, or that are placed where nobody spoke.
void drop_unspoken(std::vector<Segment>& segments, const AudioChunk& chunk);

// Moves the edges of a segment without words to the start and the end of its speech.
void fit_segment_to_speech(Segment& segment, const AudioChunk& chunk);

// Shortens aligned words to the speech that each can account for, and gives the segment the times of its words.
// Alignment hands every pause, and any speech that the text has skipped, to the word that follows it.
void fit_words_to_speech(Segment& segment, const AudioChunk& chunk);

// Extends segments whose times are those of their words to the edges of their speech, where no other word is in the
// way.
void extend_to_pauses(std::vector<Segment>& segments, const AudioChunk& chunk);

// Cuts a segment with words into segments of about a sentence, for a model that gives no timestamps.
std::vector<Segment> split_into_sentences(const Segment& segment);

// Returns whether a word ends with punctuation that closes a clause or a sentence.
bool ends_clause(const Word& word);

}  // namespace pinna
