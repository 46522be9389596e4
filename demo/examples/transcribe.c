/* Prints what is said in a file. Usage: pinna-example-transcribe MODEL AUDIO */
#include <pinna/pinna.h>
#include <stdio.h>

int main(int argc, char** argv) {
  pinna_engine* engine = argc == 3 ? pinna_engine_create(NULL) : NULL;
  if (engine == NULL) return 2;

  pinna_model model;
  pinna_model_options options;
  pinna_model_options_init(&options, sizeof options);
  options.path = argv[1];
  pinna_model_load(engine, &options, &model);

  pinna_audio audio;
  pinna_audio_init(&audio, sizeof audio);
  audio.path = argv[2];
  /* The job waits for the model to load, and fails if the load does. */
  const pinna_job job = pinna_transcribe(engine, model, &audio, NULL);

  const pinna_event* event;
  while ((event = pinna_wait(engine, -1)) != NULL && event->type != PINNA_EVENT_FAILED) {
    if (event->type == PINNA_EVENT_SEGMENT) puts(event->text);
    if (event->type == PINNA_EVENT_DONE && event->job == job) break;
  }
  const int done = event != NULL && event->type == PINNA_EVENT_DONE;
  if (event != NULL && !done) fprintf(stderr, "%s\n", event->text);
  pinna_engine_destroy(engine);
  return done ? 0 : 1;
}
