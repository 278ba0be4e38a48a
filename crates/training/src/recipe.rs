//! Where settings come from: a preset, then a file, then the command line.

use crate::{Config, Error, Preset};
use std::io::Read;
use std::path::Path;
use toml::{Table, Value};

/// Stops a data set that is given by mistake from being read whole.
const MAX_FILE_BYTES: usize = 1 << 20;

/// A preset's name and the settings that a user laid over it.
#[derive(Clone, Debug, Default)]
pub struct Recipe {
    /// `None` stands for `quick` in a new run, and for the run's own preset in a resumed one.
    pub(crate) preset: Option<String>,
    overrides: Vec<(String, Value)>,
}

fn nearest<'a>(word: &str, known: impl Iterator<Item = &'a str>) -> &'a str {
    let word = format!("{word:.100}").to_lowercase();
    // A setting's name is often given without its table.
    let distance = |name: &&str| {
        let bare = name.rsplit('.').next().unwrap_or(name);
        strsim::damerau_levenshtein(&word, name).min(strsim::damerau_levenshtein(&word, bare) + 1)
    };
    known.min_by_key(distance).unwrap_or_default()
}

/// Each value of `table` under its dotted name.
pub(crate) fn flatten(table: Table, prefix: &str) -> Vec<(String, Value)> {
    let entry = |(key, value)| match value {
        Value::Table(inner) => flatten(inner, &format!("{prefix}{key}.")),
        value => vec![(format!("{prefix}{key}"), value)],
    };
    table.into_iter().flat_map(entry).collect()
}

/// `config` with one setting changed. One at a time, an error can name its setting.
fn with_setting(config: Config, (key, value): &(String, Value)) -> Result<Config, Error> {
    let mut table = Table::try_from(config).map_err(Error::setting)?;
    let (section, name) = key.split_once('.').unwrap_or((key, ""));
    let Some(slot) = table.get_mut(section).and_then(|section| section.get_mut(name)) else {
        let known = flatten(table, "");
        let nearest = nearest(key, known.iter().map(|(name, _)| name.as_str()));
        return Err(Error::Setting(format!("there is no setting `{key}`; the nearest is `{nearest}`")));
    };
    let value = &match (&*slot, value) {
        // Outside `data`, which has paths, every string is a keyword.
        (_, Value::String(word)) if section != "data" => word.to_lowercase().into(),
        (Value::Integer(_), &Value::Float(number)) if number.fract() == 0.0 && number.abs() < 1e15 => {
            (number as i64).into()
        }
        _ => value.clone(),
    };
    let is_new_backbone = key == "network.backbone" && slot != value;
    *slot = value.clone();
    if is_new_backbone {
        table.insert("network".into(), Table::from_iter([(name.into(), value.clone())]).into());
    }
    table
        .try_into()
        .map_err(|error: toml::de::Error| Error::Setting(format!("{key} = {value}: {}", error.message())))
}

/// `config` with these `settings`. A new backbone comes first, since it brings its own sizes.
fn with_settings(config: Config, settings: &[(String, Value)]) -> Result<Config, Error> {
    let (backbones, others): (Vec<_>, Vec<_>) =
        settings.iter().partition(|(key, _)| key == "network.backbone");
    backbones.into_iter().chain(others).try_fold(config, with_setting)
}

impl Recipe {
    /// A preset as it stands.
    pub fn new(preset: &str) -> Self {
        Self { preset: Some(preset.into()), ..Self::default() }
    }

    /// A TOML file of settings. Its `preset` names what it builds on, and is `flagship` if left out.
    pub fn from_file(path: &Path) -> Result<Self, Error> {
        let mut text = String::new();
        let read = |file| {
            encoding_rs_io::DecodeReaderBytes::new(file)
                .take(MAX_FILE_BYTES as u64 + 1)
                .read_to_string(&mut text)
        };
        std::fs::File::open(path).and_then(read).map_err(Error::io(path))?;
        let in_file =
            |reason: &dyn std::fmt::Display| Error::Setting(format!("{}: {reason}", path.display()));
        if text.len() > MAX_FILE_BYTES {
            return Err(in_file(&"it is past the limit of 1 MiB for a file of settings"));
        }
        let mut table: Table = text.parse().map_err(|error| in_file(&error))?;
        let preset = table.remove("preset").unwrap_or("flagship".into());
        let preset = preset.as_str().ok_or_else(|| in_file(&"`preset` must be a name in quotes"))?;
        Ok(Self { overrides: flatten(table, ""), ..Self::new(preset) })
    }

    /// Adds a `KEY=VALUE`. The value is TOML, but a word or a path needs no quotes.
    pub fn set(self, assignment: &str) -> Result<Self, Error> {
        let missing = || Error::Setting(format!("`{assignment}` is not of the form KEY=VALUE"));
        let (key, value) = assignment.split_once('=').ok_or_else(missing)?;
        Ok(self.with(key.trim(), value.trim().parse::<Value>().unwrap_or_else(|_| value.trim().into())))
    }

    /// Adds a setting.
    pub fn with(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.overrides.push((key.into(), value.into()));
        self
    }

    /// The name of the preset that a new run builds on.
    pub fn preset(&self) -> &str {
        self.preset.as_deref().unwrap_or("quick")
    }

    /// The settings of a new run.
    pub fn config(&self) -> Result<Config, Error> {
        let name = self.preset();
        let presets = Preset::all();
        let Some(preset) = presets.iter().find(|preset| preset.name.eq_ignore_ascii_case(name)) else {
            let nearest = nearest(name, presets.iter().map(|preset| preset.name.as_str()));
            return Err(Error::Setting(format!("there is no preset `{name}`; the nearest is `{nearest}`")));
        };
        self.over(with_settings(Config::default(), &preset.settings)?)
    }

    /// `base` with the user's own settings.
    pub fn over(&self, base: Config) -> Result<Config, Error> {
        let config = with_settings(base, &self.overrides)?;
        config.validate().map(|()| config).map_err(Error::setting)
    }
}
