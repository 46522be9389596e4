//! The crate on real speech, with whisper-tiny. `scripts/check-all rust` sets the paths.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, iter, thread};

use pinna::{
    AlignOptions, Audio, Backend, Canceller, DeviceKind, Engine, ErrorKind, Event, Format, Input,
    Job, Model, ModelOptions, ModelSource, Precision, SlotValue, Stream, StreamOptions,
    TranscribeOptions,
};

const BOOK: &str = "librivox/sense_and_sensibility_01_austen_64kb-0880.wav";
const CARD: &str = "cards/001.wav";
const MONO: Format = Format {
    sample_rate: 16000,
    channels: 1,
};

fn tiny() -> PathBuf {
    env::var_os("PINNA_TEST_MODEL").unwrap().into()
}

fn speech(name: &str) -> PathBuf {
    PathBuf::from(env::var_os("PINNA_TEST_SPEECH").unwrap()).join(name)
}

fn samples(name: &str) -> Vec<f32> {
    let wav = fs::read(speech(name)).unwrap();
    wav[44..]
        .chunks_exact(2)
        .map(|pair| f32::from(i16::from_le_bytes([pair[0], pair[1]])) / 32768.0)
        .collect()
}

fn endless() -> Audio {
    Audio::samples(samples(BOOK).into_iter().cycle(), MONO)
}

fn on_cpu() -> ModelOptions {
    ModelOptions::default()
        .backend(Backend::Cpu)
        .precision(Precision::Fast)
}

fn english() -> TranscribeOptions {
    TranscribeOptions::default().language("en").beam_size(1)
}

fn load() -> Model {
    Engine::new()
        .unwrap()
        .load(tiny(), &on_cpu())
        .wait()
        .unwrap()
}

#[test]
fn a_script_is_aligned() {
    let (model, options) = (load(), AlignOptions::default().language("en"));
    let script = "Purple volcanoes juggle.\nHe was not an ill-disposed young MAN!";
    let result = model.align(speech(BOOK), script, &options).wait().unwrap();
    assert_eq!(
        (result.segments[0].line, result.unspoken[0].line),
        (Some(2), 1)
    );
    let last = result.words().last().unwrap();
    assert_eq!(
        last.letters
            .iter()
            .map(|letter| letter.text.as_str())
            .collect::<String>(),
        "MAN"
    );
    assert!(last.letters[0].span.start > Duration::from_secs(2));
    let refused = model
        .align(speech(BOOK), "Purple volcanoes juggle.", &options)
        .wait();
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::ScriptMismatch);
    let refused = model
        .transcribe(speech(BOOK), &english().align_model(&model))
        .wait();
    assert_eq!(refused.unwrap_err().kind(), ErrorKind::Unavailable);
}

#[test]
fn an_enrolled_voice_gets_its_name() {
    let engine = Engine::new().unwrap();
    let random = PathBuf::from(env::var_os("PINNA_TEST_RANDOM_ENCODER").unwrap());
    let encoder = engine.load(random, &on_cpu()).wait().unwrap();
    let model = engine.load(tiny(), &on_cpu()).wait().unwrap();
    let voice = encoder.embed(speech(CARD)).wait().unwrap();
    let turns = encoder.diarize(speech(CARD), &english()).wait().unwrap();
    assert_eq!((voice.len(), turns[0].speaker.as_str()), (192, "0"));

    let options = english()
        .word_times(true)
        .speaker_model(&encoder)
        .voice("Ada", &voice);
    let result = model.transcribe(speech(CARD), &options).wait().unwrap();
    let cues = engine
        .build_cues(result.words(), &Default::default())
        .wait()
        .unwrap();
    assert_eq!(result.turns[0].speaker, "Ada");
    assert_eq!(cues[0].speaker.as_deref(), Some("Ada"));
}

#[test]
fn channels_are_separated_or_chosen() {
    let format = Format {
        channels: 2,
        ..MONO
    };
    let stereo = || {
        Audio::samples(
            samples(CARD).into_iter().flat_map(|each| [0.0, each]),
            format,
        )
    };
    let model = load();
    let apart = model.transcribe(stereo(), &english().separate_channels(true));
    assert_eq!(
        apart.wait().unwrap().segments[0].speaker.as_deref(),
        Some("1")
    );
    let left = model.transcribe(stereo().channel(0), &english());
    assert!(left.wait().unwrap().segments.is_empty());
}

#[test]
fn a_file_gives_text_words_and_progress() {
    let mut job = load().transcribe(speech(BOOK), &english().word_times(true));
    let events: Vec<_> = job.by_ref().collect();
    assert!(
        events
            .iter()
            .any(|event| matches!(event, Event::Progress(_)))
    );
    assert_eq!(events.last(), Some(&Event::Done));
    let transcript = job.wait().unwrap();
    assert!(transcript.text().contains("young man"), "{transcript:?}");
    assert_eq!(transcript.language.as_deref(), Some("en"));
    assert_eq!(transcript.duration, Duration::from_millis(2990));
    assert_eq!(
        transcript
            .words()
            .map(|word| word.text.as_str())
            .collect::<String>()
            .trim(),
        transcript.text()
    );
    assert!(transcript.words().last().unwrap().span.start > Duration::from_secs(2));
}

#[test]
fn stereo_samples_give_what_the_file_does() {
    let model = load();
    let book = samples(BOOK);
    let stereo = (0..usize::MAX / 2).map_while(move |index| book.get(index / 2).copied());
    let from_samples = model.transcribe(
        Audio::samples(
            stereo,
            Format {
                channels: 2,
                ..MONO
            },
        ),
        &english(),
    );
    assert_eq!(
        from_samples.wait().unwrap().text(),
        model
            .transcribe(speech(BOOK), &english())
            .wait()
            .unwrap()
            .text()
    );
}

#[test]
fn the_encoder_gives_fifty_frames_a_second() {
    let model = load();
    let frames = model
        .encode(Audio::samples(samples(BOOK).into_iter().take(32000), MONO))
        .wait()
        .unwrap();
    assert_eq!(frames.len(), 100 * model.info().width);
    assert!(frames.iter().any(|value| value.abs() > 1.0));
    let first = pinna::EncodeOptions::default().layer(0).fitted_window(true);
    let audio = Audio::samples(samples(BOOK).into_iter().take(32000), MONO);
    let inputs = model.encode_with(audio, first).wait().unwrap();
    assert!(inputs.len() == frames.len() && inputs != frames);
}

#[test]
fn a_packed_model_loads_from_memory_onto_a_listed_device() {
    let (engine, file) = (
        Engine::new().unwrap(),
        PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join("tiny.pinna"),
    );
    engine.pack(tiny(), Precision::Fast, &file).wait().unwrap();
    assert_eq!(
        engine.inspect(&file, &on_cpu()).wait().unwrap().name,
        "tiny"
    );
    let model = engine
        .load(ModelSource::bytes(fs::read(&file).unwrap()), &on_cpu())
        .wait()
        .unwrap();
    let cpu = engine
        .devices()
        .wait()
        .unwrap()
        .into_iter()
        .find(|device| device.backend == Backend::Cpu)
        .unwrap();
    assert_eq!(
        (&cpu.name, cpu.kind),
        (&model.info().device.as_ref().unwrap().name, DeviceKind::Cpu)
    );
    assert!(
        model
            .transcribe(speech(BOOK), &english())
            .wait()
            .unwrap()
            .text()
            .contains("young man")
    );
}

#[test]
fn an_event_loop_is_woken_for_a_stream_that_another_thread_feeds() {
    let (signal, woken) = mpsc::channel();
    let engine = Engine::builder()
        .wake(move || signal.send(()).unwrap())
        .build()
        .unwrap();
    let model = engine.load(tiny(), &on_cpu()).wait().unwrap();
    let (mut input, mut stream) = model.listen(StreamOptions::new(MONO), &english());
    thread::spawn(move || {
        samples(BOOK)
            .chunks(160)
            .for_each(|block| input.push(block).unwrap())
    });
    let mut text = String::new();
    for () in woken {
        while let Some(event) = stream.poll() {
            match event {
                Event::Segment(segment) => text += &segment.text,
                Event::Done => return assert!(text.contains("young man"), "{text}"),
                Event::Failed(error) => panic!("{error}"),
                _ => {}
            }
        }
    }
}

#[test]
fn a_stream_with_caches_takes_its_chunk_size() {
    let nemotron = PathBuf::from(env::var_os("PINNA_TEST_NEMOTRON").unwrap());
    let model = Engine::new()
        .unwrap()
        .load(nemotron, &on_cpu())
        .wait()
        .unwrap();
    let options = StreamOptions::new(MONO).chunk(Duration::from_millis(500));
    let (input, mut stream) = model.listen(options, &english());
    drop(input);
    assert!(stream.any(
        |event| matches!(event, Event::Warning(text) if text.ends_with("takes 160 in place of 500"))
    ));
}

#[test]
fn commands_have_slots_and_can_change() {
    let push_to_talk = StreamOptions::new(MONO).pause(Duration::ZERO);
    let (mut input, stream) = load().listen(push_to_talk, &english().commands(["open the window"]));
    input.push(&samples(CARD)).unwrap();
    stream.end_utterance().unwrap();
    input.push(&[0.0; 160]).unwrap();
    stream
        .set_commands(&["stop"], "{rank: 2..10} of {suit: clubs|hearts}")
        .unwrap();
    input.push(&samples(CARD)).unwrap();
    drop(input);
    let commands: Vec<_> = stream
        .filter_map(|event| {
            if let Event::Command(command) = event {
                Some(command)
            } else {
                None
            }
        })
        .collect();
    assert_eq!(
        commands
            .iter()
            .map(|each| (each.index, each.list_number))
            .collect::<Vec<_>>(),
        [(None, 0), (Some(1), 1)]
    );
    assert!(commands[0].heard.to_lowercase().contains("of clubs"));
    assert_eq!(commands[1].slots["rank"], SlotValue::Number(10));
    assert_eq!(commands[1].slots["suit"], SlotValue::Text("clubs".into()));
}

#[test]
fn a_cancelled_job_keeps_its_results_so_far() {
    let mut job = load().transcribe(endless(), &english());
    job.find(|event| matches!(event, Event::Segment(_)))
        .unwrap();
    let canceller = job.canceller();
    thread::spawn(move || canceller.cancel());
    job.by_ref().for_each(drop);
    assert!(job.so_far().text().contains("young man"));
    assert_eq!(job.wait().unwrap_err().kind(), ErrorKind::Cancelled);
}

#[test]
fn failures_are_errors_that_name_their_cause() {
    let model = load();
    let check = |audio: Audio, options: TranscribeOptions, kind, cause| {
        let error = model.transcribe(audio, &options).wait().unwrap_err();
        assert!(
            error.kind() == kind && error.to_string().contains(cause),
            "{error:?}"
        );
    };
    check(
        "absent.wav".into(),
        english(),
        ErrorKind::File,
        "absent.wav",
    );
    check(
        tiny().join("config.json").into(),
        english(),
        ErrorKind::AudioFormat,
        "config.json",
    );
    check(
        endless(),
        english().prompt("a\0b"),
        ErrorKind::InvalidArgument,
        "null character",
    );
    check(
        endless(),
        english().command_templates("go {far"),
        ErrorKind::InvalidArgument,
        "line 1, column 4",
    );
    check(
        Audio::samples(iter::from_fn(|| panic!("no samples")), MONO),
        english(),
        ErrorKind::File,
        "read",
    );

    assert_eq!(
        Engine::new()
            .unwrap()
            .load("absent", &on_cpu())
            .wait()
            .err()
            .unwrap()
            .kind(),
        ErrorKind::File
    );
    assert!(Engine::builder().threads(u32::MAX).build().is_err());
    let (mut input, _stream) = model.listen(
        StreamOptions::new(Format {
            channels: 2,
            ..MONO
        }),
        &english(),
    );
    assert!(
        input
            .push(&[0.0; 3])
            .unwrap_err()
            .to_string()
            .contains("whole frames")
    );
    assert_eq!(input.push(&[]), Ok(()));

    let (mut input, stream) = model.listen(
        StreamOptions::new(MONO),
        &english().command_templates("go {far"),
    );
    stream.for_each(drop);
    assert!(
        input
            .push(&[0.0])
            .unwrap_err()
            .to_string()
            .contains("line 1, column 4")
    );
}

#[test]
fn objects_can_be_dropped_in_any_order_in_mid_job() {
    for first in 0..6 {
        for step in [1, 5] {
            let engine = Engine::new().unwrap();
            let model = engine.load(tiny(), &on_cpu()).wait().unwrap();
            // The iterator owns the model too, so that the engine's own thread drops the last reference.
            let (owned, (alive, freed)) = (model.clone(), mpsc::channel::<()>());
            let owning = samples(BOOK)
                .into_iter()
                .cycle()
                .inspect(move |_| _ = (&owned, &alive));
            let mut job = model.transcribe(Audio::samples(owning, MONO), &english());
            job.next().unwrap();
            let (mut input, stream) = model.listen(StreamOptions::new(MONO), &english());
            input.push(&samples(CARD)).unwrap();
            let loading = engine.load(tiny(), &on_cpu());
            let mut objects: [Option<Box<dyn Send>>; 6] = [
                Box::new(engine) as Box<dyn Send>,
                Box::new(model),
                Box::new(job),
                Box::new(input),
                Box::new(stream),
                Box::new(loading),
            ]
            .map(Some);
            (0..6).for_each(|index| objects[(first + index * step) % 6] = None);
            assert_eq!(
                freed.recv_timeout(Duration::from_secs(300)),
                Err(mpsc::RecvTimeoutError::Disconnected)
            );
        }
    }
}

#[test]
fn threads_share_a_model() {
    fn shared<T: Send + Sync>() {}
    fn movable<T: Send>() {}
    shared::<(
        Engine,
        Model,
        Canceller,
        TranscribeOptions,
        ModelOptions,
        Event,
    )>();
    movable::<(Job<Model>, Input, Stream, Audio)>();

    let model = load();
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| {
                assert!(
                    model
                        .transcribe(speech(BOOK), &english())
                        .wait()
                        .unwrap()
                        .text()
                        .contains("man")
                )
            });
        }
    });
}

#[test]
fn words_become_cues() {
    let span = Duration::from_millis(1000)..Duration::from_millis(1500);
    let words = [pinna::Word::new(
        " One, two and three, four and five.",
        span,
    )];
    let options = pinna::CueOptions::default().line_length(20);
    let cues = Engine::new()
        .unwrap()
        .build_cues(&words, &options)
        .wait()
        .unwrap();
    assert_eq!(cues[0].text, " One, two and three,\nfour and five.");
    assert_eq!(cues[0].span.end, Duration::from_millis(2700));
}
