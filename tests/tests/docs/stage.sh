# shellcheck shell=bash
# What the manual's commands take for granted: rankfold, an MPI whose jobs are cut down to two ranks, and some programs.

mkdir bin
ln -s "$RANKFOLD" bin/rankfold
# The system's Python is the one that has the system's pandas.
ln -s /usr/bin/python3 bin/python3
for tool in mpicc mpif90; do
    cat >bin/$tool <<END
#!/bin/sh
exec "\$REAL_$tool" "\$@"
END
done
cat >bin/mpirun <<'END'
#!/bin/bash
words=("$@")
for at in "${!words[@]}"; do [[ ${words[at]} == -n ]] && words[at + 1]=2; done
exec "$REAL_mpirun" "${words[@]}"
END
cat >bin/srun <<'END'
#!/bin/sh
exec mpirun -n 2 "$@"
END
printf '#!/bin/sh\nmpirun -n 64 ./app\n' >job.sh
chmod +x bin/mpi* bin/srun job.sh
PATH=$PWD/bin:$PATH
export RANKFOLD_CACHE=$PWD/cache SCRATCH=$PWD SLURM_JOB_ID=1 OMP_NUM_THREADS=1
ln -s "$SOURCES/../examples" examples
cp "$SOURCES/few_calls.c" app.c
cp "$SOURCES/few_calls.f90" app.f90
for name in app ocean atmosphere; do cp "$PROGRAM" $name; done

finished_run() { rankfold run --quiet --trace all -o "$1" mpirun -n 2 ./app; }

# It goes on until the page's commands have ended.
running_job() {
    rankfold run --quiet --interval 100ms -o "$1" mpirun -n 2 "$ENDLESS_PROGRAM" &
    trap 'touch stop; wait' EXIT
    until rankfold top "$1" --once >/dev/null 2>&1; do sleep 0.1; done
}
