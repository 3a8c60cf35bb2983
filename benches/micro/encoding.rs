//! From records to the bytes of a batch.

use divan::Bencher;
use divan::counter::ItemsCount;

use crate::data::Shape;

#[divan::bench(args = [Shape::Small, Shape::Json])]
fn batch(bencher: Bencher<'_, '_>, shape: Shape) {
    let (values, mut out) = (shape.values(256 * 1024), Vec::new());
    bencher.counter(ItemsCount::new(values.len())).bench_local(|| {
        out.clear();
        shape.batch(&values).write(&mut out, None, false);
    });
}
