// The whole public API.
#pragma once

#include <flashcnn/averages.hpp>
#include <flashcnn/checkpoint.hpp>
#include <flashcnn/dataset.hpp>
#include <flashcnn/device.hpp>
#include <flashcnn/error.hpp>
#include <flashcnn/files.hpp>
#include <flashcnn/journal.hpp>
#include <flashcnn/model.hpp>
#include <flashcnn/names.hpp>
#include <flashcnn/network.hpp>
#include <flashcnn/ops.hpp>
#include <flashcnn/plan.hpp>
#include <flashcnn/report.hpp>
#include <flashcnn/statistics.hpp>
#include <flashcnn/sweep.hpp>
#include <flashcnn/tensor.hpp>
#include <flashcnn/trainer.hpp>
