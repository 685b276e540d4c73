#!/usr/bin/env bats
# A recipe on hosts that are apart, and that are slow, cut off or dead. run-hosts.sh runs these.
# shellcheck disable=SC2016 # Dollar signs are meant for the jobs.
# shellcheck disable=SC2154 # The loaded files set $cmd, $dir and $launcher.

load hosts

@test "a link that turns slow delays a recipe, and changes nothing" {
  start_recipe
  node=$(node_of_rank 2)
  host slow "$node" 4mbit
  release
  expect_launcher_status 0
  [[ $output != *"carrying on from"* ]]
  expect_undisturbed_result

  # The weights went through the limit in epoch after epoch, and were held up there.
  [[ $(tc -s qdisc show dev "$node") =~ Sent\ ([0-9]+)\ bytes.*overlimits\ ([0-9]+) ]]
  ((BASH_REMATCH[1] > epochs * $(stat -c %s "$dir/final.nnet") / 4 && BASH_REMATCH[2] > epochs))
}

@test "ranks whose link is cut end their job, and the recipe carries on by itself" {
  echo --sync-timeout=6 >>conf/hosts.conf
  start_recipe
  node=$(node_of_rank 2)
  host cut "$node"
  release
  eventually grep -a "^ERROR .*waited .* s for" "$dir/log/train.log"
  # Under Slurm, the link is back before the controller has missed the node.
  [[ $SCHEDULER == slurm ]] || eventually grep "lost contact with $node" messages
  host mend "$node"
  expect_launcher_status 0
  expect_resumption
  expect_undisturbed_result
  expect_clean_nodes node{1,2,3}
}

# bats test_tags=crash
@test "when the first rank's node dies, the recipe carries on by itself on the others" {
  start_recipe
  node=$(node_of_rank 0) survivor=$(node_of_rank 2)
  host crash "$node"
  expect_launcher_status 0
  expect_resumption
  expect_two_hosts
  run -1 grep "^$node " rank.?
  expect_undisturbed_result
  expect_clean_nodes "$survivor"
}

# bats test_tags=ssh
@test "ranks that are cut off from mpirun are ended, and a job waits for a host that it needs" {
  # Output that cannot be delivered keeps TCP from probing, so Open MPI would not end this rank.
  write_lines job.sh 'flock "rank.$PMIX_RANK" sh -c "while echo; do sleep 1; done"'
  start_launcher utils/run.pl --hosts node1,node2 --host-timeout 8 --resumable true --num-ranks 2 \
    a.log bash job.sh
  eventually test -e rank.0 -a -e rank.1
  host cut node2
  eventually grep "waiting up to 1800 seconds for node2" messages
  flock --wait 60 rank.1 true
  host mend node2
  expect_launcher_status 75
  expect_output "lost contact with"
}

@test "ranks get the folder, the umask, the toolkit's variables and path.sh, and end when cancelled" {
  echo 'export FROM_PATH_SH=set' >>path.sh
  write_lines job.sh \
    'echo "$PWD $(umask) $OSSICLE_NOTE $FROM_PATH_SH $(which train-ctc)"' \
    'exec flock "rank.$PMIX_RANK" sleep 300'
  umask 027
  # shellcheck disable=SC2086 # $cmd holds options.
  OSSICLE_NOTE="it's \$5" start_launcher $cmd --num-ranks 3 a.log bash job.sh
  eventually test -e rank.0 -a -e rank.1 -a -e rank.2
  eventually awk '/train-ctc$/ { ++count } END { exit count != 3 }' a.log
  job_output a.log | uniq | expect_lines - "$PWD 0027 it's \$5 set $OSSICLE_BIN/train-ctc"
  kill -TERM "$launcher"
  expect_launcher_status 143
  for rank in 0 1 2; do flock --wait 60 "rank.$rank" true; done
}

# bats test_tags=ssh
@test "a recipe in one host's own /tmp is refused, even where the others have such a folder" {
  ssh -n node1 mkdir -p /tmp/recipe/q
  enter_recipe_folder /tmp/recipe
  run -1 utils/run.pl --hosts login,node1,nowhere --num-ranks 2 a.log touch ran
  expect_output "too few hosts" "node1: it does not see /tmp/recipe/" "nowhere: ssh:"
  [ ! -e ran ]
}
