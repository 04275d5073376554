#!/bin/bash
# Training on the four GPUs of one node: sbatch examples/train.slurm
# A pre-empted job is requeued, and resumes from its last checkpoint.
#SBATCH --nodes=1
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=32
#SBATCH --time=24:00:00
#SBATCH --requeue

srun torchrun --standalone --nproc-per-node=gpu -m firenet train full scenes=scenes/ validation_share=0.1 output=runs/production
