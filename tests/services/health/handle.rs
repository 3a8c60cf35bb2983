use super::*;

#[test]
fn a_commit_from_another_task_leaves_out_the_records_in_hand() {
    simulate(async || {
        let world = World::new(1, 1, 100);
        let consumer = member(&world, 1).await.auto_commit(false).assign([(TOPIC, 0)]);
        let mut consumer = consumer.unwrap();
        let handle = consumer.handle();
        for _ in 0..3 {
            consumer.next_batch_up_to(10).await.unwrap();
        }
        handle.commit().await.unwrap();
        for _ in 0..3 {
            consumer.recv().await.unwrap();
        }
        handle.commit().await.unwrap();
        assert_eq!(world.commits(0), [20, 32]);
    });
}

#[test]
fn a_commit_from_another_task_stops_at_the_stored_offset() {
    simulate(async || {
        let world = World::new(1, 1, 100);
        let consumer = member(&world, 1).await.auto_store(false).assign([(TOPIC, 0)]);
        let mut consumer = consumer.unwrap();
        let first = consumer.recv().await.unwrap().unwrap();
        consumer.store(first.as_record()).unwrap();
        consumer.recv().await.unwrap();
        consumer.recv().await.unwrap();
        consumer.handle().commit().await.unwrap();
        assert_eq!(world.commits(0), [1]);
    });
}

#[test]
fn a_handle_steers_a_poll_that_is_waiting_from_another_thread() {
    in_real_time(async || {
        let world = World::new(1, 1, 10);
        let mut consumer = member(&world, 1).await.assign([(TOPIC, 0)]).unwrap();
        consumer.next_batch().await.unwrap();
        let handle = consumer.handle();
        std::thread::spawn(move || handle.seek((TOPIC, 0), 7).unwrap());
        assert_eq!(consumer.recv().await.unwrap().unwrap().offset(), 7);
    });
}

#[test]
fn a_handle_outlives_its_consumer_and_says_so() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let handle = member(&world, 1).await.assign([(TOPIC, 0)]).unwrap().handle();
        let all = [(TOPIC, 0)];
        let calls = [
            handle.pause(all),
            handle.seek(all[0], 1),
            handle.seek_to_end(all),
            handle.commit().await,
        ];
        assert_eq!(calls.map(|call| call.unwrap_err().kind()), [ErrorKind::Closed; 4]);
        assert_eq!(handle.state().partitions().count(), 0);
        let requests = world.requests().len();
        sleep(seconds(60)).await;
        assert_eq!(world.requests().len(), requests);
    });
}

#[test]
fn nothing_commits_beside_a_transactor() {
    simulate(async || {
        let world = World::new(1, 1, 10);
        let parts = async || {
            let consumer = member(&world, 1).await.auto_commit(false).assign([(TOPIC, 0)]).unwrap();
            let client = world.client().connect().await.unwrap();
            (consumer, client.producer().build_transactional("copier").await.unwrap())
        };
        let (consumer, producer) = parts().await;
        let job = gracchus::Transactor::new(consumer, producer).unwrap();
        assert_eq!(job.handle().commit().await.unwrap_err().kind(), ErrorKind::Usage);

        let (mut consumer, producer) = parts().await;
        consumer.keep_acks();
        let refusal = gracchus::Transactor::new(consumer, producer).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Config);
    });
}
