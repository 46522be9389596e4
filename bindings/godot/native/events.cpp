#include "events.h"

#include "pinna/pinna.hpp"

namespace pinna::godot {
namespace {

double seconds(int64_t ms) { return static_cast<double>(ms) / 1000; }

template <class Item>
Variant describe(Items<Item> items);

Variant describe(const pinna_letter& letter) {
  return Variant::dictionary({{"text", letter.text},
                              {"from", seconds(letter.from_ms)},
                              {"to", seconds(letter.to_ms)},
                              {"probability", letter.probability}});
}

Variant describe(const pinna_word& word) {
  return Variant::dictionary({{"text", word.text},
                              {"from", seconds(word.from_ms)},
                              {"to", seconds(word.to_ms)},
                              {"probability", word.probability},
                              {"letters", describe(letters(word))},
                              {"unspoken", word.unspoken != 0},
                              {"speaker", word.speaker}});
}

Variant describe(const pinna_device& device) {
  return Variant::dictionary({{"backend", device.backend},
                              {"index", device.index},
                              {"name", device.name},
                              {"unavailable", device.unavailable != nullptr ? device.unavailable : ""}});
}

template <class Item>
Variant describe(Items<Item> items) {
  const Variant array = Variant::array();
  for (const Item& item : items) array.call("append", {describe(item)});
  return array;
}

Variant describe(std::span<const float> values) {
  const Variant array = Variant::array();
  for (const double value : values) array.call("append", {value});
  return array;
}

void add_command(Variant& dictionary, const pinna_event& event) {
  Variant slots = Variant::dictionary({});
  for (const pinna_slot& slot : slot_values(event)) {
    slots.set(slot.name, slot.is_number != 0 ? Variant(slot.number) : Variant(slot.text));
  }
  dictionary.set("slots", slots);
  dictionary.set("command", event.command);
  dictionary.set("command_list", event.command_list);
  dictionary.set("heard", event.heard);
  dictionary.set("probability", event.probability);
}

}  // namespace

// Each entry costs the game's frame a little, so an event gets only those that its type sets.
Variant to_dictionary(const pinna_event& event) {
  Variant dictionary = Variant::dictionary({{"type", event.type},
                                            {"job", event.job},
                                            {"status", event.status},
                                            {"text", event.text},
                                            {"from", seconds(event.from_ms)},
                                            {"to", seconds(event.to_ms)}});
  if (event.type == PINNA_EVENT_PROGRESS) dictionary.set("progress", event.progress);
  if (event.type == PINNA_EVENT_SEGMENT) dictionary.set("words", describe(words(event)));
  if (event.line > 0) dictionary.set("line", event.line);
  if (*event.speaker != '\0') dictionary.set("speaker", event.speaker);
  if (event.frames.count > 0)
    dictionary.set("embedding", describe(std::span(frame(event, 0), event.frames.stride / sizeof(float))));
  if (event.type == PINNA_EVENT_COMMAND) add_command(dictionary, event);
  if (!devices(event).empty()) dictionary.set("devices", describe(devices(event)));
  if (event.model_info != nullptr && event.model_info->device != nullptr) {
    dictionary.set("device", describe(*event.model_info->device));
  }
  return dictionary;
}

}  // namespace pinna::godot
