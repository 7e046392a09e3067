# For several GPUs in one machine. Give their number as --num_processes. The trainer chooses the precision.
#   accelerate launch --config_file trainers/accelerate/several_gpus.yaml -m hf_lowres train …
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_processes: 2
num_machines: 1
gpu_ids: all
use_cpu: false
