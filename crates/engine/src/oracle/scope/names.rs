//! Finds the features that the user means by a name.

use model::text::advice;
use model::{Feature, Features, Finding, Interface};

use crate::oracle::Profile;
use crate::oracle::scoreboard::documented;

/// A name as reports give it, any spelling or alias, or one without its dashes or quotes. Several may have commas between.
pub fn features_named(name: &str, interface: &Interface) -> Result<Features, String> {
    let known = known_names(interface);
    let plain = |name: &str| name.trim_matches(['-', '`', '$']).to_owned();
    let find = |name: &str| {
        let name = name.trim();
        let those = |is_meant: &dyn Fn(&str) -> bool| -> Features {
            known.iter().filter(|(own, _)| is_meant(own)).map(|(_, feature)| feature.clone()).collect()
        };
        let unlisted = Some(Feature::from_label(name)).filter(|it| matches!(it, Feature::Trait(_)));
        let readings = [those(&|own| own == name), those(&|own| plain(own) == name), unlisted.into_iter().collect()];
        readings.into_iter().find(|found| !found.is_empty())
    };
    let each = || {
        let unknown = |part: &str| {
            let names: Vec<&String> = known.iter().map(|(name, _)| name).collect();
            format!("the original has no feature `{part}`; {}", advice(part, "feature", &names))
        };
        name.split(',').map(|part| find(part).ok_or_else(|| unknown(part))).collect::<Result<Vec<_>, _>>()
    };
    find(name).map_or_else(|| Ok(each()?.into_iter().flatten().collect()), Ok)
}

/// A subcommand's name also stands for those below it, and an option's for the setting of that name.
fn known_names(interface: &Interface) -> Vec<(String, Feature)> {
    let mut known = Vec::new();
    for (at, command) in interface.commands.iter().enumerate() {
        for above in interface.lineage(at).map(|above| &interface.commands[above]) {
            let Some((word, parents)) = above.path.split_last() else { continue };
            let names =
                [word].into_iter().chain(&above.aliases).map(|word| [parents, std::slice::from_ref(word)].concat());
            known.extend(names.filter_map(|path| Some((path.join(" "), command.verb()?))));
        }
        for option in &command.options {
            for spelling in &option.names {
                let whole = [&command.path[..], std::slice::from_ref(spelling)].concat().join(" ");
                for name in [spelling.clone(), whole] {
                    let values = option.value.listed.iter();
                    known.extend(values.map(|value| (format!("{name}={value}"), command.value_feature(option, value))));
                    known.push((name, command.feature(option)));
                }
            }
        }
    }
    let keywords = interface.vocabulary.keywords.iter().cloned().map(Feature::Keyword);
    let others = documented(interface).into_iter().filter(|feature| !matches!(feature, Feature::Example(_)));
    known.extend(others.chain(keywords).map(|feature| (feature.to_string(), feature)));
    known.extend(["terminal", "a terminal"].map(|name| (name.to_owned(), Feature::Terminal)));
    known
}

/// What the cases around a finding share. Traits of the data are left to vary, unless it needs nothing else.
pub fn needs_of(finding: &Finding, interface: &Interface) -> Features {
    let case = &finding.case;
    let last = Profile::of_steps(case, &case.steps[case.steps.len() - 1..], interface);
    let verbs = last.features.iter().filter(|feature| matches!(feature, Feature::Verb(_)));
    let needs = finding.cause.needs.iter().filter(|need| last.has(need)).chain(verbs).cloned();
    let (traits, others): (Features, Features) = needs.partition(|need| matches!(need, Feature::Trait(_)));
    [others, last.features, traits].into_iter().find(|features| !features.is_empty()).unwrap_or_default()
}
