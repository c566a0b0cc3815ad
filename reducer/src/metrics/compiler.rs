//! Checks statements and adds them to the graph.

use super::error::{MetricError, Span};
use super::graph::{
    Binary, Counter, Graph, Grouping, Id, MpiPart, Number, Operator, PartialKind, Probe, Scope, Statistic, Unary,
    Variable,
};
use super::lexer;
use super::limits::{MAX_OPERATORS, MAX_ROUNDS, MAX_SKETCHES, MAX_STATEMENTS};
use super::parser::{self, Expression, Form, Purpose, Statement};
use crate::names;
use crate::usage::Figure;
use std::collections::BTreeSet;

type Compiled<T> = Result<T, MetricError>;

#[derive(Clone, Debug)]
pub(crate) struct Alert {
    pub text: String,
    pub condition: Id,
    /// For a condition on single ranks: the lowest that meets it.
    pub culprit: Option<Id>,
    pub windows: u32,
}

/// All statements so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct Definitions {
    pub graph: Graph,
    pub built_in: Vec<(String, Id)>,
    pub named: Vec<(String, Id)>,
    pub keeps: Vec<Id>,
    pub alerts: Vec<Alert>,
}

impl Definitions {
    pub(super) fn compile(&mut self, text: &str) -> Compiled<()> {
        let mut compiler = Compiler { all: self, used: BTreeSet::new(), per_rank: Vec::new() };
        for tokens in lexer::statements(text)? {
            compiler.statement(&parser::statement(&tokens)?, text)?;
        }
        match compiler.per_rank.into_iter().find(|(name, _)| !compiler.used.contains(name)) {
            None => Ok(()),
            Some((name, span)) => Err(MetricError::new(
                span,
                format!("`{name}` has a value on each rank; put it in an aggregate such as `sum(...)` or `max(...)`"),
            )),
        }
    }

    pub fn statements(&self) -> usize {
        self.named.len() + self.keeps.len() + self.alerts.len()
    }

    /// The users' metrics, without those that have a value on each rank and only serve later statements.
    pub fn reported(&self) -> impl Iterator<Item = (&str, Id, Grouping)> {
        let grouping = |id: Id| self.graph.vertices[id].scope.grouping();
        self.named.iter().filter_map(move |(name, id)| Some((name.as_str(), *id, grouping(*id)?)))
    }
}

pub(super) fn find(names: &[(String, Id)], wanted: &str) -> Option<Id> {
    names.iter().find(|(name, _)| name == wanted).map(|(_, id)| *id)
}

fn functions() -> impl Iterator<Item = &'static str> {
    let all = [Statistic::SPELLINGS, Counter::SPELLINGS, Probe::SPELLINGS, Unary::SPELLINGS].into_iter().flatten();
    all.copied().filter(|name| !matches!(*name, "-" | "not"))
}

struct Compiler<'a, 'd> {
    all: &'d mut Definitions,
    used: BTreeSet<&'a str>,
    per_rank: Vec<(&'a str, Span)>,
}

impl<'a> Compiler<'a, '_> {
    fn add(&mut self, operator: Operator) -> Id {
        self.all.graph.add(operator)
    }

    fn scope(&self, id: Id) -> Scope {
        self.all.graph.vertices[id].scope
    }

    fn statement(&mut self, statement: &Statement<'a>, text: &str) -> Compiled<()> {
        let Statement { purpose, body, span } = statement;
        let value = self.whole(body, Grouping::Job)?;
        match purpose {
            Purpose::Define(name, name_span) => {
                if find(&self.all.named, name).is_some() {
                    return Err(MetricError::new(name_span.clone(), format!("`{name}` is already defined")));
                }
                if self.scope(value) == Scope::Rank {
                    self.per_rank.push((name, body.span.clone()));
                }
                self.all.named.push((name.to_string(), value));
            }
            Purpose::Keep => self.all.keeps.push(value),
            Purpose::Alert { windows } => {
                let (mut condition, mut culprit) = (value, None);
                if self.scope(value) == Scope::Rank {
                    let zero = self.add(Operator::Constant(Number::new(0.0)));
                    let holds = self.add(Operator::Binary(Binary::NotEqual, value, zero));
                    condition = self.aggregate(Statistic::Max, holds, 0.0, Grouping::Job, &body.span)?;
                    culprit = Some(self.aggregate(Statistic::Argmax, holds, 0.0, Grouping::Job, &body.span)?);
                }
                let words: Vec<_> = text[span.clone()].split_whitespace().collect();
                let text = words.join(" ").replace(char::is_control, "?");
                self.all.alerts.push(Alert { text, condition, culprit, windows: *windows });
            }
        }
        self.check_limits(span)
    }

    fn check_limits(&self, span: &Span) -> Compiled<()> {
        let vertices = &self.all.graph.vertices;
        let sketches = vertices.iter().filter(|one| matches!(one.operator, Operator::Partial(PartialKind::Sketch, ..)));
        for (count, limit, what) in [
            (self.all.statements(), MAX_STATEMENTS, "statements"),
            (vertices.len(), MAX_OPERATORS, "different operators"),
            (sketches.count(), MAX_SKETCHES, "different values under `quantile`"),
        ] {
            if count > limit {
                return Err(MetricError::new(span.clone(), format!("a job's metrics may have at most {limit} {what}")));
            }
        }
        Ok(())
    }

    /// An expression that fills a statement, a bracket, an argument or one side of `and` or `or`.
    fn whole(&mut self, expression: &Expression<'a>, by: Grouping) -> Compiled<Id> {
        // In `sum(a) / sum(b) by node`, people mean `by` for both about as often as for the last.
        let mut terms = Vec::new();
        collect_aggregates(expression, &mut terms);
        if let [earlier @ .., last] = &terms[..]
            && let Form::By(_, grouping) = last.form
            && !earlier.is_empty()
            && !earlier.iter().any(|term| matches!(term.form, Form::By(..)))
        {
            let name = grouping.name();
            let message = format!(
                "`by {name}` could mean the last aggregate or all; write `a / (b by {name})` or `(a / b) by {name}`"
            );
            return Err(MetricError::new(expression.span.clone(), message));
        }
        self.expression(expression, by)
    }

    /// `by` applies to the outermost aggregates in `expression` that name no grouping themselves.
    fn expression(&mut self, expression: &Expression<'a>, by: Grouping) -> Compiled<Id> {
        let span = &expression.span;
        let operator = match &expression.form {
            Form::Number(number) => Operator::Constant(Number::new(*number)),
            Form::Unary(unary, input) => Operator::Unary(*unary, self.expression(input, by)?),
            Form::Binary(logic @ (Binary::And | Binary::Or), left, right) => {
                Operator::Binary(*logic, self.whole(left, by)?, self.whole(right, by)?)
            }
            Form::Binary(binary, left, right) => {
                Operator::Binary(*binary, self.expression(left, by)?, self.expression(right, by)?)
            }
            Form::Name(name) => return self.name(name, span),
            Form::Call(name, arguments) => return self.call(name, arguments, by, span),
            Form::Bracketed(inner) => return self.whole(inner, by),
            Form::By(inner, grouping) if has_ungrouped_aggregate(inner) => return self.expression(inner, *grouping),
            Form::By(_, grouping) => {
                let name = grouping.name();
                let message = format!("`by {name}` must follow an aggregate, as in `sum(compute) by {name}`");
                return Err(MetricError::new(span.clone(), message));
            }
            Form::Quoted(_) => {
                let message = "text in quotes belongs in a function, as in `time(\"MPI_Send\")`";
                return Err(MetricError::new(span.clone(), message));
            }
        };
        Ok(self.add(operator))
    }

    fn name(&mut self, name: &'a str, span: &Span) -> Compiled<Id> {
        self.used.insert(name);
        let fail = |message: String| Err(MetricError::new(span.clone(), message));
        // Users' metrics may be older than the kernel's figures, so a metric of the same name hides one.
        if let (None, Some(figure)) = (find(&self.all.named, name), Figure::named(&name.to_lowercase())) {
            return Ok(self.add(Operator::Usage(figure)));
        }
        if let (None, Some(part)) = (find(&self.all.named, name), MpiPart::written(name)) {
            return Ok(self.add(Operator::MpiPart(part)));
        }
        match (find(&self.all.named, name), Variable::written(name)) {
            (Some(_), Some(_)) => fail(format!("`{name}` is both built in and an earlier metric; rename the metric")),
            (Some(id), None) => Ok(id),
            (None, Some(variable)) => Ok(self.add(Operator::Variable(variable))),
            (None, None) => match find(&self.all.built_in, &name.to_lowercase()) {
                Some(id) => Ok(id),
                None if Counter::written(name).is_some() => {
                    fail(format!("`{name}` needs a call pattern, as in `{name}(\"*\")`"))
                }
                None if functions().any(|function| function == name) => {
                    fail(format!("`{name}` is a function; write `{name}(...)`"))
                }
                None => {
                    let defined = self.all.named.iter().chain(&self.all.built_in).map(|(name, _)| name.as_str());
                    let figures = Figure::ALL.iter().map(|figure| figure.name());
                    let known = Variable::SPELLINGS
                        .iter()
                        .chain(MpiPart::SPELLINGS)
                        .copied()
                        .chain(figures)
                        .chain(defined)
                        .chain(functions().map(|name| name as &str));
                    let otherwise = "a metric can use `wall`, `compute`, `mpi`, `io`, `rank` and earlier metrics";
                    Err(MetricError::unknown(span.clone(), "name", name, known, otherwise))
                }
            },
        }
    }

    fn call(&mut self, name: &str, arguments: &[Expression<'a>], by: Grouping, span: &Span) -> Compiled<Id> {
        let usage = |takes: &str, example: &str| {
            Err(MetricError::new(span.clone(), format!("`{name}` takes {takes}, as in `{name}({example})`")))
        };
        let quoted = match arguments {
            [Expression { form: Form::Quoted(text), .. }] => Some(*text),
            _ => None,
        };
        let operator = if let Some(counter) = Counter::written(name) {
            let Some(pattern) = quoted else { return usage("one call pattern in quotes", "\"MPI_Send\"") };
            Operator::Calls(counter, pattern.trim().to_owned())
        } else if let Some(probe) = Probe::written(name) {
            let Some(label) = quoted else { return usage("one name in quotes", "\"solver\"") };
            Operator::Probe(probe, names::of_probe(&names::unescaped(label)).into_owned())
        } else if let Some(unary) = Unary::written(name) {
            let [input] = arguments else { return usage("one value", "compute") };
            Operator::Unary(unary, self.whole(input, by)?)
        } else if let Some(statistic) = Statistic::written(name) {
            let (input, fraction) = match (statistic, arguments) {
                (Statistic::Quantile, [input, fraction]) => (input, self.fraction(fraction)?),
                (Statistic::Quantile, _) => return usage("a value and a fraction", "compute, 0.9"),
                (_, [input]) => (input, 0.0),
                _ => return usage("one value", "compute"),
            };
            let input = self.whole(input, Grouping::Job)?;
            return self.aggregate(statistic, input, fraction, by, span);
        } else {
            return Err(unknown_function(name, span.start..span.start + name.len()));
        };
        Ok(self.add(operator))
    }

    fn fraction(&mut self, expression: &Expression<'a>) -> Compiled<f64> {
        let id = self.whole(expression, Grouping::Job)?;
        self.all.graph.constant(id).filter(|fraction| (0.0..=1.0).contains(fraction)).ok_or_else(|| {
            MetricError::new(expression.span.clone(), "a quantile's fraction is a constant from 0 to 1, such as 0.9")
        })
    }

    fn aggregate(
        &mut self,
        statistic: Statistic,
        mut input: Id,
        fraction: f64,
        by: Grouping,
        span: &Span,
    ) -> Compiled<Id> {
        if let Some(inner) = self.scope(input).grouping().filter(|inner| *inner != Grouping::Job) {
            if by != Grouping::Job && by != inner {
                let (inner, outer) = (inner.name(), by.name());
                let message = format!("values by {inner} cannot be grouped by {outer}: a {inner} may span several");
                return Err(MetricError::new(span.clone(), message));
            }
            // Each group counts once, however many ranks it has.
            let first = self.add(Operator::FirstOf(inner));
            input = self.add(Operator::Binary(Binary::OnlyOn, input, first));
        }
        let partial = self.add(Operator::Partial(statistic.partial(), input, by));
        let finished = self.add(Operator::Finish(statistic, partial, Number::new(fraction)));
        if self.all.graph.vertices[finished].rounds > MAX_ROUNDS {
            let message =
                format!("aggregates may nest at most {MAX_ROUNDS} deep, and an innermost `by cluster` counts twice");
            return Err(MetricError::new(span.clone(), message));
        }
        Ok(finished)
    }
}

fn unknown_function(name: &str, span: Span) -> MetricError {
    let meant = match name.to_lowercase().as_str() {
        "avg" | "average" => "mean(x)",
        "total" => "sum(x)",
        "median" => "quantile(x, 0.5)",
        "percentile" => "quantile(x, 0.9)",
        "argmin" => "argmax(-x)",
        _ => {
            let otherwise = format!("the functions are {}", functions().collect::<Vec<_>>().join(", "));
            return MetricError::unknown(span, "function", name, functions(), &otherwise);
        }
    };
    MetricError::new(span, format!("unknown function `{name}`; did you mean `{meant}`?"))
}

/// The operands that hold aggregates in a chain of arithmetic and comparison, from left to right.
fn collect_aggregates<'e, 'a>(expression: &'e Expression<'a>, terms: &mut Vec<&'e Expression<'a>>) {
    match &expression.form {
        Form::Binary(Binary::And | Binary::Or, ..) => {}
        Form::Binary(_, left, right) => [left, right].into_iter().for_each(|side| collect_aggregates(side, terms)),
        Form::Unary(_, input) => collect_aggregates(input, terms),
        Form::By(..) => terms.push(expression),
        _ => terms.extend(has_ungrouped_aggregate(expression).then_some(expression)),
    }
}

fn has_ungrouped_aggregate(expression: &Expression) -> bool {
    match &expression.form {
        Form::Call(name, _) if Statistic::written(name).is_some() => true,
        // A misspelt aggregate is reported as that, not as a misplaced `by`.
        Form::Call(name, _) if !functions().any(|known| known.eq_ignore_ascii_case(name)) => true,
        Form::Call(_, arguments) => arguments.iter().any(has_ungrouped_aggregate),
        Form::Unary(_, inner) | Form::Bracketed(inner) => has_ungrouped_aggregate(inner),
        Form::Binary(_, left, right) => has_ungrouped_aggregate(left) || has_ungrouped_aggregate(right),
        Form::Number(_) | Form::Quoted(_) | Form::Name(_) | Form::By(..) => false,
    }
}
