//! How many schemas, each within the one before, can apply to a single value.
//!
//! The validator recurses for each, and `$ref` lets a flat document make that chain as long as it likes.

use std::collections::{BTreeSet, HashMap, HashSet};

use referencing::{Draft, Resolver};
use serde_json::Value;

use crate::{Error, Result, limits};

type Part<'r> = (&'r Value, Resolver<'r>, Draft);

pub fn greatest(root: Part<'_>) -> Result<usize> {
    let mut walk = Walk { waiting: vec![root], heights: HashMap::new(), dynamic: BTreeSet::new() };
    let (mut seen, mut greatest) = (HashSet::new(), 1);
    while let Some(part) = walk.waiting.pop() {
        if seen.insert(std::ptr::from_ref(part.0)) {
            greatest = greatest.max(walk.height(&part, 0)?);
            walk.waiting.extend(children(part.0).map(|child| enter(&part, child)));
        }
    }
    // Where one of these leads is known only during validation.
    Ok(greatest * (1 + walk.dynamic.len()))
}

struct Walk<'r> {
    waiting: Vec<Part<'r>>,
    heights: HashMap<*const Value, usize>,
    dynamic: BTreeSet<&'r str>,
}

impl<'r> Walk<'r> {
    fn height(&mut self, part: &Part<'r>, depth: usize) -> Result<usize> {
        let (schema, resolver, _) = part;
        if let Some(height) = self.heights.get(&std::ptr::from_ref(*schema)) {
            return Ok(*height);
        }
        if depth > limits::DEPTH {
            return Err(Error::over_limit(format_args!(
                "the schema applies itself to one value in a circle, or over {} deep",
                limits::DEPTH
            )));
        }
        let all = |keys: &'static [&str]| keys.iter().filter_map(|key| schema.get(key));
        let lists = all(&["allOf", "anyOf", "oneOf", "dependencies", "dependentSchemas"]);
        let inner = lists.flat_map(children).chain(all(&["not", "if", "then", "else"]));
        let mut inner = Vec::from_iter(inner.map(|child| enter(part, child)));
        self.dynamic.extend(all(&["$dynamicRef", "$recursiveRef"]).filter_map(Value::as_str));
        // The validator reports one that leads nowhere.
        let references = all(&["$ref", "$dynamicRef"]).filter_map(Value::as_str);
        for target in references.filter_map(|it| resolver.lookup(it).ok()).map(|it| it.into_inner())
        {
            self.waiting.push(target.clone());
            inner.push(target);
        }
        let height = inner.iter().try_fold(1, |max: usize, it| {
            Ok::<_, Error>(max.max(1 + self.height(it, depth + 1)?))
        })?;
        self.heights.insert(*schema, height);
        Ok(height)
    }
}

pub fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(|object| object.values());
    members.chain(value.as_array().into_iter().flatten())
}

/// A child with an `$id` gives relative references another base.
fn enter<'r>((_, resolver, draft): &Part<'r>, child: &'r Value) -> Part<'r> {
    let draft = draft.detect(child);
    let own = resolver.in_subresource(draft.create_resource_ref(child));
    (child, own.unwrap_or_else(|_| resolver.clone()), draft)
}
