#!/bin/bash
# Training on the four GPUs of one node: sbatch examples/train.slurm
# A pre-empted job is requeued, and resumes from its last checkpoint.
# For --mem, add `--ranks 4 --dry-run` to the same `firenet train`, and ask for more than its host memory.
#SBATCH --nodes=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --mem=128G
#SBATCH --time=24:00:00
#SBATCH --requeue

srun torchrun --standalone --nproc-per-node=gpu -m firenet train full scenes=scenes/ validation_share=0.1 output=runs/production
