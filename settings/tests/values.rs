//! Settings as people type them.

use rankfold_settings::{DECLARATIONS, SettingError, Settings, Trace, default_output};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

fn read(name: &str, value: &str) -> (Settings, Vec<SettingError>) {
    Settings::from_variables([(format!("RANKFOLD_{name}").into(), value.into())])
}

fn accepted(name: &str, value: &str) -> Settings {
    let (settings, errors) = read(name, value);
    assert_eq!(errors, [], "{name}={value}");
    settings
}

#[test]
fn the_defaults_are_the_documented_ones() {
    let settings = Settings::default();
    assert_eq!((settings.interval, settings.clusters, settings.tolerance), (Duration::from_secs(1), 16, 0.05));
    assert_eq!((settings.trace, settings.memory), (Trace::Representatives, 32 * 1024 * 1024));
    assert_eq!((settings.output, settings.quiet, settings.progress_thread), (None, false, false));
}

#[test]
fn times_are_read_in_any_usual_spelling() {
    for text in ["0.5", ".5", "500ms", "500 ms", "500MS", "0.5s", ".5s", "0.5 sec", " 500ms\r", "5e-1", "500000us"] {
        assert_eq!(accepted("INTERVAL", text).interval, Duration::from_millis(500), "{text}");
    }
    for text in ["120", "2m", "2M", "2 min", "1m 60s"] {
        assert_eq!(accepted("INTERVAL", text).interval, Duration::from_secs(120), "{text}");
    }
}

#[test]
fn sizes_count_in_powers_of_1024_in_any_spelling() {
    for text in ["64M", "64m", "64MB", "64 mb", "64MiB", "64Mi", "65536k", "0.0625G", "67108864", "67108864 B"] {
        assert_eq!(accepted("MEMORY", text).memory, 64 * 1024 * 1024, "{text}");
    }
}

#[test]
fn words_are_read_in_any_case() {
    assert_eq!(accepted("TRACE", "ALL").trace, Trace::All);
    assert_eq!(accepted("TRACE", "None").trace, Trace::None);
    assert_eq!(accepted("TOLERANCE", "10 %").tolerance, 0.1);
    for (text, meaning) in [("yes", true), ("1", true), ("TRUE", true), ("On", true), ("0", false), ("No", false)] {
        assert_eq!(accepted("QUIET", text).quiet, meaning, "{text}");
    }
}

#[test]
fn an_empty_variable_is_unset() {
    for option in DECLARATIONS {
        assert_eq!(accepted(option.variable.trim_start_matches("RANKFOLD_"), " "), Settings::default());
    }
}

#[test]
fn a_bad_value_leaves_the_default_and_is_named_in_one_line() {
    let bad: [(&str, &[&str]); 7] = [
        ("INTERVAL", &["0", "-1", "fast", "ms", "0,5", "nan", "inf", "1e30", "2 days", "1\n2x"]),
        ("MEMORY", &["64", "-1M", "lots", "M", "1,5G", "99999999999999999999G"]),
        ("CLUSTERS", &["0", "255", "-3", "2.5", "many"]),
        ("TOLERANCE", &["-0.1", "5", "nan", "0,05"]),
        ("TRACE", &["some"]),
        ("QUIET", &["maybe"]),
        ("IO_EXCLUDE", &["scratch", "/a,/b", "/a /b"]),
    ];
    for (name, values) in bad {
        for value in values {
            let (settings, errors) = read(name, value);
            assert_eq!((settings, errors.len()), (Settings::default(), 1), "{name}={value}");
            let message = errors[0].to_string();
            assert!(message.starts_with(&format!("RANKFOLD_{name} is {value:?}")), "{message}");
            assert!(!message.contains('\n'), "{message}");
        }
    }
}

#[test]
fn a_misspelt_variable_gets_the_nearest_name() {
    for (typed, meant) in
        [("INTERVALL", "INTERVAL"), ("OUTPUT_DIR", "OUTPUT"), ("METRIC", "METRICS"), ("trace", "TRACE")]
    {
        let message = read(typed, "1").1[0].to_string();
        assert!(message.ends_with(&format!("the nearest is RANKFOLD_{meant}")), "{message}");
    }
    for other in ["SUPERVISOR", "LIBRARY", "TEST_PANIC", "ROOT"] {
        accepted(other, "1");
    }
}

#[test]
fn settings_survive_being_typed_out_and_read_again() {
    let settings = Settings {
        output: Some("/a b/run".into()),
        interval: Duration::from_micros(61_250_500),
        tolerance: 0.125,
        trace: Trace::None,
        memory: 1_000_001,
        metrics: "a = 1; b = 2".into(),
        quiet: true,
        node_size: Some(4),
        trace_limit: Some(3 << 30),
        io_exclude: vec![],
        io_include: vec!["/usr/workspace".into(), "/dev/shm".into()],
        ..Settings::default()
    };
    let variables = DECLARATIONS.iter().map(|option| (option.variable.into(), option.typed(&settings).into()));
    assert_eq!(Settings::from_variables(variables), (settings.clone(), vec![]));
    assert_eq!(settings.as_typed()["trace-limit"], "3G");
}

#[test]
fn a_metrics_file_comes_before_the_statements_given_as_text() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("my.metrics");
    let settings = Settings { metrics_file: Some(path.clone()), metrics: "b = a".into(), ..Settings::default() };
    assert!(settings.metric_statements().unwrap_err().to_string().contains("my.metrics"));

    fs::write(&path, "\u{feff}a = 1 # no line break after this").unwrap();
    assert_eq!(settings.metric_statements().unwrap(), "a = 1 # no line break after this\nb = a");

    fs::write(&path, b"\xff\xfea\0=\x001\0").unwrap();
    assert!(settings.metric_statements().unwrap_err().to_string().contains("UTF-16"));

    fs::write(&path, "#".repeat(2 << 20)).unwrap();
    assert!(settings.metric_statements().unwrap_err().to_string().contains("larger than"));
}

#[test]
fn the_default_directory_names_the_program_and_the_time() {
    let billennium = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    assert_eq!(default_output("./bin/lmp", billennium), Path::new("rankfold-lmp-20010909-014640"));
    assert_eq!(default_output("my app;$x", billennium), PathBuf::from("rankfold-my_app__x-20010909-014640"));
}

fn from(variable: &str, value: &str) -> Option<Settings> {
    let (settings, errors) = Settings::from_variables([(variable.into(), value.into())]);
    errors.is_empty().then_some(settings)
}

#[test]
fn a_comma_starts_a_tag_only_before_a_key() {
    let tags = |text| from("RANKFOLD_TAGS", text).map(|settings| format!("{:?}", settings.tags));
    for (text, expected) in [
        ("a=1,b=2", r#"{"a": "1", "b": "2"}"#),
        (" a = 1 ,, b=2, ", r#"{"a": "1", "b": "2"}"#),
        ("flags=-O2,-march=native,fast", r#"{"flags": "-O2,-march=native,fast"}"#),
        (r"a=1\,b=2,c=", r#"{"a": "1,b=2", "c": ""}"#),
    ] {
        assert_eq!(tags(text).as_deref(), Some(expected), "{text}");
        let settings = from("RANKFOLD_TAGS", text).unwrap();
        assert_eq!(from("RANKFOLD_TAGS", &settings.as_typed()["tag"]), Some(settings));
    }
    assert_eq!(["large", "=1", "two words=1", &"a=1,".repeat(2000)].map(tags), [None, None, None, None]);
}

#[test]
fn patterns_alone_add_to_the_excluded_directories() {
    let excluded = |text| from("RANKFOLD_IO_EXCLUDE", text).map(|settings| settings.as_typed()["io-exclude"].clone());
    let default = &Settings::default().as_typed()["io-exclude"];
    assert_eq!(excluded("*.log"), Some(format!("{default}:*.log")));
    for text in ["/data:*.log", "none:*.log"] {
        assert_eq!(excluded(text).as_deref(), Some(text));
    }
    assert_eq!(excluded("none:log*/").as_deref(), Some("none:log*/*"));
    assert_eq!(["run.log", "*.log,*.out", "ckpt.[0-9]*"].map(excluded), [None, None, None]);
}
