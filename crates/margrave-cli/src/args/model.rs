//! The flags that describe the model to fit, made from the table of options.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use margrave::internal::{LearnerName, Named};
use margrave_model::internal::{ModelOption, OPTIONS, OptionValue, OptionValues};
use margrave_study::internal::{ModelOptions, refusal};

use super::{RunArgs, choice};
use crate::error::Result;

const LEARNER_HELP: &str = "A support vector machine for classes, numbers (svr) or outliers; a \
    linear one, as scikit-learn's LinearSVC and LinearSVR; or Rosenblatt's perceptron [default: svc]";

pub struct ModelArgs(OptionValues);

impl ModelArgs {
    /// The options, or an error if a flag does not belong with the learner or the command.
    pub fn options(&self, run: &RunArgs, seed: u64, takes_lists: bool) -> Result<ModelOptions> {
        let options = ModelOptions(OptionValues { seed, ..self.0.clone() });
        options.check(takes_lists)?;
        match run.svm_flag().filter(|_| options.learner() == LearnerName::Perceptron) {
            Some(flag) => Err(refusal(options.learner(), flag).into()),
            None => Ok(options),
        }
    }
}

impl Args for ModelArgs {
    fn augment_args(command: Command) -> Command {
        let learner = Arg::new("learner").long("learner").value_name("LEARNER").help(LEARNER_HELP);
        command
            .next_help_heading("Model")
            .arg(learner.value_parser(choice::<LearnerName>()))
            .args(with_flags().map(flag))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ModelArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let learner = matches.get_one("learner").copied();
        let mut options = OptionValues { learner, ..OptionValues::default() };
        for option in with_flags() {
            for value in matches.get_many(option.name).into_iter().flatten() {
                options.put(option, value).expect("the flag's parser has accepted it");
            }
        }
        Ok(Self(options))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|own| *self = own)
    }
}

fn with_flags() -> impl Iterator<Item = &'static ModelOption> {
    OPTIONS.iter().filter(|option| option.has_flag)
}

fn flag(option: &'static ModelOption) -> Arg {
    let heading = if option.learners == [LearnerName::Perceptron] { "Perceptron" } else { "Model" };
    let flag = Arg::new(option.name).help(help(option)).help_heading(heading);
    let flag = match option.name.parse::<char>() {
        Ok(letter) => flag.short(letter),
        Err(_) => flag.long(option.name.replace('_', "-")),
    };
    if option.is_switch() {
        let parser = clap::builder::BoolValueParser::new().map(OptionValue::Flag);
        return flag.action(ArgAction::SetTrue).value_parser(parser);
    }
    let flag = flag
        .value_name(option.placeholder.map_or(option.name.to_uppercase(), String::from))
        .action(if option.takes_list { ArgAction::Append } else { ArgAction::Set })
        .value_delimiter(option.takes_list.then_some(','));
    let words = (option.words)();
    let Some(range) = option.range() else {
        return flag.value_parser(PossibleValuesParser::new(words).map(OptionValue::Word));
    };
    let wanted = if words.is_empty() { range } else { format!("{} or {range}", words.join(", ")) };
    flag.allow_hyphen_values(true).value_parser(move |text: &str| {
        let value = Some(OptionValue::parse(text)).filter(|value| option.accepts(value));
        value.ok_or_else(|| format!("it must be {wanted}"))
    })
}

fn help(option: &ModelOption) -> String {
    let of_learner = |(text, learner): (_, &LearnerName)| format!("{text} for {}", learner.name());
    let default = match option.default {
        [] => return option.help.into(),
        [text] => text.to_string(),
        all => Vec::from_iter(all.iter().zip(option.learners).map(of_learner)).join(", "),
    };
    format!("{} [default: {default}]", option.help)
}
