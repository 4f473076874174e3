System.Diagnostics.Process.Start("env").WaitForExit();
System.Threading.ThreadPool.GetMinThreads(out int workers, out _);
System.Console.WriteLine($"[{System.Environment.ProcessorCount}, {workers}]");
